local gpu = require "gpu"
local check = require "spec.support.check"
local same_graph = require "spec.support.same_graph"
local raises, sequence = check.raises, check.sequence

local Vec = {}
Vec.__index = Vec
local function vec(x, y) return setmetatable({ x = x, y = y }, Vec) end
function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y) end

-- `build` returns the function and what it writes; loops are run on one set, and each on another.
local function writes_as_lua(shape, build)
  local loop, expected = build()
  for i = 1, shape[1] do
    for j = 1, shape[2] or 1 do loop(i, j) end
  end
  local f, written = build()
  gpu.each(shape, f)
  if type(written) == "function" then expected, written = expected(), written() end
  same_graph(expected, written)
end

describe("each writes back", function()
  it("fields of the same tables: new ones, changed kinds, nil, strings and references", function()
    writes_as_lua({ 50 }, function()
      local movers = sequence(50, function(i) return { x = i + 0.5, old = i, log = io.stdout } end)
      local names, home = sequence(50, function(i) return "n" .. i end), { home = true }
      return function(i)
        local mover = movers[i]
        mover.x = mover.x + 10
        mover.x, mover.old, mover.mood = mover.x * 2, i % 2 == 0 and mover.old / 2 or nil, i > 9 and "up" or i
        mover.name, mover.friend, mover.step = names[i], movers[i + 1] or home, i > 3 and math.sin or Vec.__add
      end, { movers, home, table.move(movers, 1, 50, 1, {}) }
    end)
  end)

  it("each record of an array's list, or of a table that grows, as a table of its own", function()
    local first = { { s = "a", m = { 1, 2 } }, { s = "b", m = {} }, { s = "c", m = { 3 } } }
    local rows = { first, { { s = "d", m = { 4 } } } }
    local jagged, copied, collected = gpu.array(rows):rows(), {}, {}
    gpu.each(2, function(i)
      copied[i] = jagged[i]
      local items = {}
      for _, item in ipairs(jagged[i]) do items[#items + 1] = item end
      collected[i] = items
    end)
    check.identical(rows, copied)
    check.identical(rows, collected)
  end)

  it("into tables that are empty or too short, at any key", function()
    writes_as_lua({ 40, 3 }, function()
      local flat, short, rows = {}, { 1, 2 }, sequence(40, function() return {} end)
      local far, words, index = {}, sequence(40, function(i) return "w" .. i end), {}
      return function(i, j)
        flat[(i - 1) * 3 + j], short[i], rows[i][j], far[i << 40], far[i / 4] = i / j, j, i * j, true, i
        index[words[i]], index[rows[i]], index[j > 1] = i, j, i
      end, { flat, short, rows, far, index }
    end)
  end)

  it("fresh tables, with their metatables, aliases and later changes", function()
    writes_as_lua({ 30 }, function()
      local bodies, out = sequence(30, function(i) return { pos = vec(i, 0.5), vel = vec(1, i) } end), {}
      return function(i)
        local body, result = bodies[i], { id = i, list = { i, "two" } }
        body.pos = body.pos + body.vel
        body.pos = body.pos + body.pos
        out[i] = i % 4 ~= 0 and result
        result.me, result.at, result.body = result, body.pos, body
        body.pos.y = -body.pos.y
      end, { bodies, out }
    end)
  end)

  it("tables that are made or grow in loops", function()
    writes_as_lua({ 12 }, function()
      local grid, buckets, bodies = {}, sequence(12, function() return { 0 } end), sequence(12, function(i)
        return { pos = vec(i, i) }
      end)
      return function(i)
        grid[i] = {}
        for j = 1, i do
          grid[i][j] = j % 3 == 0 and vec(i, j) or i * j
          table.insert(buckets[i], j)
          bodies[i].pos = bodies[i].pos + vec(j, 1)
        end
        table.remove(buckets[i], 1)
      end, { grid, buckets, bodies }
    end)
  end)

  it("upvalues and globals, with the last element's value", function()
    writes_as_lua({ 1000 }, function()
      local environment = { settings = { untouched = 1 } }
      local f, upvalues = load([[local found, never, last, where = false, "kept", 0, nil
        return function(i)
          if i % 300 == 0 then found, where, settings.hit = true, { i }, i end
          if i < 0 then never = i end
          forgotten, last = i * 2, nil
          settings.double = forgotten + 0.5
        end, function() return { found, never, last, where } end]], "=user", "t", environment)()
      return f, function() return { environment, upvalues() } end
    end)
  end)

  it("the variables of closures that are chosen at run time", function()
    writes_as_lua({ 20 }, function()
      local function counter(count)
        return { add = function(n) count = count + n end, get = function() return count end }
      end
      local counters, out = sequence(20, counter), {}
      return function(i)
        counters[i].add(i / 2)
        out[i] = counters[i].get()
      end, function() return { out, sequence(20, function(i) return counters[i].get() end) } end
    end)
  end)

  it("pieces of strings, and the strings and records of arrays", function()
    local text, words = "the quick brown fox", sequence(40, function(i) return "word" .. i end)
    local names, points = gpu.array { "a", "bb", "ccc" }, gpu.array { vec(1, 2), vec(3, 4), vec(5, 6) }
    writes_as_lua({ 3 }, function()
      local out = {}
      return function(i)
        out[i] = { text:sub(i, 2 * i), words[i * 9]:sub(i), string.char(64 + i), names[i], text, ("const"):sub(i) }
        out[-i] = points[i]
      end, out
    end)
  end)

  it("gives every element its own scratch buffer", function()
    writes_as_lua({ 200 }, function()
      local buffer, out = {}, {}
      return function(i)
        local total = 0
        for k = 1, i do buffer[k] = i * k end
        for k = i, 1, -1 do total = total * 3 + buffer[k] end
        out[i] = total
      end, { out, buffer }
    end)
  end)

  it("through __newindex, and through every way to a table", function()
    writes_as_lua({ 3 }, function()
      local store, rows = {}, { { 1, n = 0 }, { 2, n = 0 }, { 3, n = 0 } }
      local proxy = setmetatable({}, { __newindex = function(_, key, value) store[key] = value + 1 end })
      local second = rows[2]
      return function(i)
        rows[i][1], rows[i].n = i * 5, i
        if i == 2 then second.n = second.n + second[1] end
        proxy[i] = rows[i].n
      end, { store, rows, proxy }
    end)
  end)

  it("more than it first has room for, and writes arrays once", function()
    local out, calls = {}, gpu.zeros(3, "i64")
    gpu.each(3, function(i)
      calls[i] = calls[i] + 1
      for k = i, 400000, 3 do out[k] = k end
    end)
    check.identical({ upto = sequence(400000, function(k) return k end), calls = { 1, 1, 1 } },
      { upto = out, calls = calls:totable() })
  end)

  it("lets an element read what later ones write", function()
    writes_as_lua({ 99 }, function()
      local t = sequence(100, function(i) return i * i end)
      return function(i) t[i] = t[i + 1] - t[i] + #t end, t
    end)
  end)
end)

describe("each raises, and writes nothing, when the function carries #compiled", function()
  for name, case in pairs {
    ["an upvalue"] = { "total = total + i", "'total'" },
    ["a global"] = { "count = (count or 0) + 1", "'count'" },
    ["a field"] = { "t.sum = t.sum + i", "'t.sum'" },
    ["an element"] = { "t[i % 2 + 1] = t[i % 2 + 1] + 1", "'t[]'" },
    ["an element that was absent"] = { "t[9] = (t[9] or 0) + 1", "'t[]'" },
    ["a length"] = { "t[#t + 1] = i", "length of 't'" },
  } do
    it(name, function()
      local environment, t = {}, { 0, 0, sum = 0 }
      local f = load("local total, t = 0, ... return function(i) " .. case[1] .. " end", "=user", "t", environment)(t)
      raises(function() gpu.each(100, f) end, "carries", case[2], "reduction")
      check.identical({ {}, { 0, 0, sum = 0 } }, { environment, t })
    end)
  end
end)

describe("each", function()
  it("raises a fault before it returns, and writes nothing #compiled", function()
    local t = { 0, 0 }
    local f = check.load("local t = ... return function(i)\n t[i] = 1 // (i - 2) end", t)
    raises(function() gpu.each(2, f) end, "user:2: ", "(element 2)")
    check.identical({ 0, 0 }, t)
  end)

  for name, case in pairs {
    ["a value of another type"] = { { 1, 2 }, "a[i] = 'x'", "cannot hold a string" },
    ["a field that it has not"] = { { { k = 1 }, { k = 2 } }, "a[i].s = 1", "no field 's'" },
    ["a record with another field"] = { { { k = 1 }, { k = 2 } }, "a[i] = { k = 1, s = 1 }", "no field 's'" },
  } do
    it("leaves its fault in an array that is only given " .. name .. " #compiled", function()
      local a = gpu.array(case[1])
      local f = check.load("local a = ... return function(i)\n if i == 2 then " .. case[2] .. " end end", a)
      gpu.each(2, f)
      gpu.each(1, f)
      raises(function() return a:totable() end, "user:2: ", case[3])
    end)
  end

  for name, case in pairs {
    ["a closure"] = { "t[i] = function() return i end", "cannot be copied back" },
    ["a string built at run time"] = { "t[i] = 'n' .. i", "cannot be copied back" },
    ["a table that it also traverses"] = { "for k in pairs(t) do t[k] = i end", "'pairs'" },
  } do
    it("refuses to write " .. name .. " #compiled", function()
      local f = check.load("local t = { 1 } return function(i)\n" .. case[1] .. " end")
      raises(function() gpu.each(2, f) end, "user:2: ", case[2])
    end)
  end
end)
