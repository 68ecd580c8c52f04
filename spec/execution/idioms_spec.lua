-- What libraries do in passing, and their users never think about.
local gpu = require "gpu"
local check = require "spec.support.check"

local function class(fields)
  fields.__index = fields
  return fields
end

describe("a captured table that is chosen at run time #compiled", function()
  local Cat, Dog = class { legs = 4 }, class { legs = 3 }
  local classes = { Cat, Dog }

  it("stays the metatable of a result", function()
    local made = gpu.generate(6, function(i) return setmetatable({ i = i }, classes[i % 2 + 1]) end)
    for i, animal in ipairs(made:totable()) do assert.is_true(rawequal(classes[i % 2 + 1], getmetatable(animal))) end
    check.identical({ 3, 4, 3, 4, 3, 4 }, made:map(function(animal) return animal.legs end):totable())
  end)

  it("stays itself in a field, whichever tables each call finds", function()
    local shapes
    local function hit(i) return { t = i, shape = shapes[i % #shapes + 1] } end
    for _, count in ipairs { 3, 3, 2, 32 } do
      shapes = check.sequence(count, function(i) return { radius = i } end)
      local hits = gpu.generate(40, hit)
      for i, got in ipairs(hits:totable()) do assert.is_true(rawequal(hit(i).shape, got.shape)) end
      assert.equal(40 // count, hits:count(function(h) return h.shape == shapes[1] end))
    end
  end)

  it("is copied if it is one of many, or a vector", function()
    local many = check.sequence(33, function(i) return { radius = i } end)
    local Vector = { __add = function() end }
    local vectors = check.sequence(2, function(i) return setmetatable({ x = i }, Vector) end)
    local got = gpu.generate(2, function(i) return { shape = many[i], at = vectors[i] } end)[2]
    check.identical({ shape = many[2], at = vectors[2] }, got)
    assert.is_false(rawequal(many[2], got.shape) or rawequal(vectors[2], got.at))
  end)

  it("keeps, in a copy of it, its class and what it shares, and copies its own parts", function()
    local home = { size = 2 }
    local pets = check.sequence(4, function(i) return { class = classes[i % 2 + 1], home = home, bowl = { i } } end)
    local got = gpu.generate(4, function(i) return pets[i] end)[3]
    assert.is_true(rawequal(Dog, got.class) and rawequal(home, got.home))
    assert.is_false(rawequal(pets[3].bowl, got.bowl))
    check.identical({ 3 }, got.bowl)
  end)

  it("is copied, and so free to change, if it is a bare part of one object", function()
    local bodies = check.sequence(3, function(i) return { at = { x = i } } end)
    local moved = gpu.generate(3, function(i) return { at = bodies[i].at } end):map(function(body)
      body.at.x = body.at.x + 1
      return body
    end)
    check.identical({ 2, 3, 4 }, moved:field("at"):field("x"):totable())
  end)

  it("can be written to a field of an array that holds it", function()
    local pets = gpu.array(check.sequence(4, function(i) return { kind = classes[i % 2 + 1] } end))
    gpu.each(4, function(i) pets[i].kind = classes[(i + 1) // 2] end)
    for i = 1, 4 do assert.is_true(rawequal(classes[(i + 1) // 2], pets[i].kind)) end
  end)
end)

describe("as in Lua,", function()
  it("a class that becomes its own __index in its constructor gives its first objects their methods", function()
    local Account = {}
    function Account:new(balance)
      self.__index = self
      return setmetatable({ balance = balance }, self)
    end
    function Account:doubled() return 2 * self.balance end
    for _ = 1, 2 do
      local accounts = gpu.generate(3, function(i) return Account:new(i) end)
      assert.equal(6, accounts[3]:doubled())
      check.identical({ 2, 4, 6 }, accounts:map(function(account) return account:doubled() end):totable())
    end
  end)

  it("__lt serves for <= if it does in this interpreter", function()
    local Ordered = { __lt = function(a, b) return a.n < (tonumber(b) or b.n) end }
    local function f(n)
      local a, b = setmetatable({ n = n }, Ordered), setmetatable({ n = 2 }, Ordered)
      return a <= b, a >= b, a >= 3
    end
    if pcall(f, 1) then
      check.strictly_as_lua(f, { 1, 2, 3 })
    else
      check.raises(function() gpu.map({ 1 }, f):totable() end, "attempt to compare")
    end
    check.faults_as_lua(check.load "return function(x) return {} <= x end", { { 1 } }, 1, 1)
  end)

  it("a tape of closures over the nodes that a loop has made can be played backwards", function()
    local function node(value, back) return { value = value, slope = 0, back = back } end
    check.as_lua(function(power)
      local tape, x = {}, node(1.5)
      local function multiply(a, b)
        local product
        product = node(a.value * b.value, function()
          a.slope = a.slope + b.value * product.slope
          b.slope = b.slope + a.value * product.slope
        end)
        tape[#tape + 1] = product
        return product
      end
      local y = x
      for _ = 1, power do y = multiply(y, x) end
      y.slope = 1
      for i = #tape, 1, -1 do tape[i].back() end
      return x.slope
    end, { 0, 1, 2, 3, 9 })
  end)

  it("a recursion may give one more result at each level, up to a limit #compiled", function()
    local function countdown(n)
      if n > 0 then return n, countdown(n - 1) end
    end
    local function f(n) return select("#", countdown(n)), (select(-1, 0, countdown(n))) end
    check.strictly_as_lua(f, { 0, 1, 2, 15 })
    check.raises(function() gpu.map({ 40 }, f):totable() end, "idioms_spec.lua:", "collect them in a table")
  end)

  it("the objects in a record's list can be queued in a table, and changed from there", function()
    local function family(n) return { children = check.sequence(n, function(i) return { age = i } end) } end
    local function birthdays(record)
      local queue, sum = {}, 0
      for _, child in ipairs(record.children) do table.insert(queue, 1, child) end
      for i, child in ipairs(queue) do child.age = child.age + i * i end
      for _, child in ipairs(record.children) do sum = sum * 2 + child.age end
      return sum
    end
    local want = check.sequence(7, function(n) return birthdays(family(n)) end)
    check.identical(want, gpu.map(check.sequence(7, family), birthdays):totable())
  end)

  it("a long table that starts at 0 can be a result", function()
    local function f(n)
      local squares, state = {}, { [0] = n }
      for i = 0, 20 * n - 21 do squares[i] = i * i end
      for i = 1, 623 do state[i] = state[i - 1] * 69069 % 1009 end
      return { squares = squares, state = state }
    end
    local made = gpu.generate(4, f)
    check.identical(check.sequence(4, f), made:totable())
    check.identical({ 1, 2, 3, 4 }, made:map(function(tables) return tables.state[0] end):totable())
  end)

  it("the iterator of ipairs can be kept in a variable", function()
    local step = ipairs {}
    check.strictly_as_lua(function(x)
      local sum = 0
      for i, v in step, { x, 5, 7 }, 0 do sum = sum + i * v end
      return sum
    end, { 1, 2 })
  end)

  it("require gives the module that is loaded at the call", function()
    finally(function() package.loaded["idioms.scale"] = nil end)
    local f = check.load "return function(x) return require('idioms.' .. 'scale').by * x end"
    check.raises(function() gpu.map({ 1 }, f) end, "user:1: ")
    for by = 2, 3 do
      package.loaded["idioms.scale"] = { by = by }
      check.strictly_as_lua(f, { 1, 2 })
    end
  end)

  it("math.max and math.min take a table of any length, unpacked", function()
    local captured = check.sequence(300, function(i) return i * 37 % 101 end)
    check.as_lua(function(n, first)
      local t = { first }
      for i = 2, n do t[i] = i * 7 % 31 end
      return math.max(table.unpack(t)), math.min(5, table.unpack(t, 2)), math.max(first, 1, table.unpack(captured))
    end, { 1, 2, 17, 90, 40 }, { 3.5, -1, 0, 200, 0 / 0 })
  end)

  it("tonumber reads a string that is known only at run time, in a base", function()
    local texts = { "#ff0080", "# -7fZ ", "#", "#+10\t", "#1 0", "#-", "#ffffffffffffffffff", "#@[`{", "#g" }
    local bases = check.sequence(#texts, function(i) return i == 2 and 36 or 16 end)
    check.strictly_as_lua(function(text, base)
      return tonumber(text:sub(2), base) or false, tonumber(text:sub(2, 3), 16) or false
    end, texts, bases)
  end)
end)

describe("a function that is too large with its helpers in line #compiled", function()
  it("is compiled with calls of them", function()
    local f = check.load([[
      local function stir(m)
        for _ = 1, 8 do
          for i = 1, 4 do
            for j = 1, 4 do m[i] = m[j] > 99 and m[i] % 7 or m[i] + m[j] end
          end
        end
      end
      return function(x)
        local m = { x, 1, 2, 3 }
        ]] .. ("stir(m) "):rep(400) .. [[
        return m[3]
      end]])
    -- A driver would take a minute to build it.
    local source = gpu.array({ 1 }):map(f):source("opencl")
    assert.is_true(select(2, source:gsub("= f%d+%(", "")) > 300)
  end)
end)

describe("a function that is too large with its tables of tables in registers", function()
  it("is compiled with them in memory", function()
    check.strictly_as_lua(check.load([[local last return function(x)
      local points, found, sum = { ]] .. ("{ x = x }, "):rep(7) .. [[ }, {}, 0
      for i = 1, x do found[i] = { i, x } end
      ]] .. ("for a = 1, #found do "):rep(5) .. [[
        local p, q = points[found[a][1] % #points + 1], points[(a + x) % #points + 1]
        p.x, last = q.x + 0.5, q
        sum = sum + p.x
      ]] .. ("end "):rep(5) .. [[
      return sum
    end]]), { 1, 2 })
  end)
end)

describe("a refusal says what to write instead of #compiled", function()
  for code, advice in pairs {
    ["pcall(math.abs, x)"] = "round the whole operation",
    ["math.randomseed(x)"] = "the option 'seed'",
    ["coroutine.wrap(print)"] = "as a closure",
    ["os.time()"] = "call it beforehand",
    ["if not squares then squares = { 1, 4 } end"] = "call the function once beforehand",
  } do
    it(code, function()
      local f = check.load("local squares return function(x) " .. code .. " return x end")
      check.raises(function() gpu.map({ 1 }, f) end, "user:1: ", advice)
    end)
  end
end)

describe("a chain of tables whose length is known only at run time", function()
  local function agrees(f, inputs) check.results({ gpu.map(inputs, f) }, f, { inputs }, check.is_identical) end

  it("is read through, to a table, a function or its end", function()
    local defaults = setmetatable({}, { __index = function(_, key) return key == "computed" and 7 or nil end })
    local function scopes(depth, scope)
      if depth == 0 then return scope.outer + 100 * scope.computed + (scope.absent or 0.5) end
      return scopes(depth - 1, setmetatable({ inner = depth }, { __index = scope })) + scope.inner
    end
    local function top(n) return setmetatable({ outer = n, inner = 0 }, { __index = defaults }) end
    agrees(function(n) return scopes(n, top(n)) end, { 0, 1, 9 })
  end)

  it("is written through", function()
    agrees(function(n)
      local base = { v = 0 }
      local holder, top = base, base
      for i = 1, n do
        top = setmetatable({ v = i == 3 and 0 or nil }, { __newindex = top })
        holder = i == 3 and top or holder
      end
      top.v, top.new = n, -n
      return holder.v * 100 + base.v + base.new / 16
    end, { 0, 1, 3, 8 })
  end)

  it("raises if it is a loop, only for a key that is not there", function()
    local Own = {}
    Own.__index, Own.__newindex = Own, Own
    setmetatable(Own, Own)
    local ring = { {}, {}, {} }
    for i, link in ipairs(ring) do setmetatable(link, { __index = ring[i % 3 + 1] }) end
    ring[1][1] = 5
    local function read(n) return setmetatable({ 3, 4 }, Own)[n] + ring[n + 1][1] end
    agrees(read, { 1, 2 })
    check.raises(function() gpu.map({ 1, 3 }, read):totable() end, "'__index' chain too long; possible loop")
    check.raises(function() gpu.map({ 1, 2 }, function(n) return ring[n][n] end):totable() end, "chain too long")
    local function write(n)
      local own = { 0 }
      own.__newindex = own
      setmetatable(own, own)[n] = n
      return own[1]
    end
    check.raises(function() gpu.map({ 1, 2 }, write):totable() end, "'__newindex' chain too long; possible loop")
  end)
end)
