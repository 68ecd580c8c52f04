-- Tables that need memory on the device.
local gpu = require "gpu"
local check = require "spec.support.check"
local as_lua, raises, run = check.strictly_as_lua, check.raises, check.mapping

local SMALL = { 0, 1, 2, 3, 7, 30 }

local function uses_memory(f) return gpu.array({ 1 }):map(f):source("cuda"):find("heap_new") ~= nil end

describe("memory", function()
  it("goes only to tables that need it", function()
    assert.is_false(uses_memory(function(n)
      local m, sum = {}, 0
      for i = 1, 3 do
        m[i] = {}
        for j = 1, 3 do m[i][j] = i * j + n end
      end
      for _ = 1, n do m[1], m[2] = m[2], m[1] end
      for _, row in ipairs(m) do sum = sum + row[n % 3 + 1] end
      m[n % 3 + 1][(n & 1) + 1] = sum
      return m[2][2]
    end))
    local function nearer(a, b) return a.at.x < b.at.x and a or b end
    assert.is_false(uses_memory(function(n)
      local best, state = { at = { x = 50 } }, { best = { at = { x = 9 } } }
      for i = 1, n do
        best, state.best = nearer(best, { at = { x = i * 37 % 101 } }), nearer(state.best, { at = { x = i } })
      end
      return best.at.x + state.best.at.x
    end))
    assert.is_true(uses_memory(function(n)
      local t = {}
      for i = 1, n do t[i] = i end
      return #t
    end))
  end)

  it("is used again, while all that can still be reached stays", function()
    as_lua(function(n)
      local kept, window, hash = { total = 0 }, {}, 0
      for i = 1, 200 * n do
        local row = { owner = kept, at = { i } }
        for j = 1, i % 40 do row[j] = { value = i * j } end
        window[i % 5 + 1], kept.total = row, kept.total + 1
        local old = window[(i + 1) % 5 + 1] or row
        hash = hash * 31 + old.at[1] + old.owner.total + (#old > 0 and old[#old].value or 0)
      end
      return hash, kept.total
    end, SMALL)
  end)

  it("has a limit, which the option capacity moves #compiled", function()
    local fill = "return function(n)\n local t = {} for i = 1, n do t[i] = i end return #t end"
    assert.same({ 1024 }, run(fill, { 1024 })())
    raises(run(fill, { 3, 1025 }), "user:2:", "'capacity' (1024)", "element 2")
    assert.same({ 1300 }, run(fill, { 1300 }, { capacity = 1300 })())
    raises(run(fill, { 9 }, { capacity = 8 }), "'capacity' (8)")
    raises(run(fill, { 1 }, { capacity = 0 }), "capacity")
    local chain = "return function(n)\n local p for i = 1, n do p = { p } end return p and 1 or 0 end"
    raises(run(chain, { 100000 }), "user:2:", "capacity")
  end)

  it("does not add up along a chain of operations #compiled", function()
    local function grow(n)
      local t = {}
      for i = 0, n % 5 do t[i + 1] = i end
      return n + #t
    end
    local a = gpu.array({ 1 }):eval()
    assert.equal(3, check.counted("launches", function() a = a:map(grow):map(grow):map(grow):eval() end))
    assert.equal(grow(grow(grow(1))), a[1])
  end)

  it("is refused where a thread cannot have so much #compiled", function()
    local source = [[local function f(n)
      local kept, sum = {}, 0
      for i = 1, 9 do kept[i] = n * i + 0.5 end
      sum = n > 0 and f(n - 1) or 0.0
      for i = 1, 9 do sum = sum * kept[i] end
      return sum
    end return f]]
    raises(run(source, { 1 }, { depth = 16384 }), "KiB", "'depth'")
    local fill = gpu.kernel(function(out)
      local t = {}
      for i = 1, gpu.local_id() do t[i] = i end
      out[gpu.local_id()] = #t
    end)
    local out = gpu.zeros(256)
    local ran, message = pcall(fill, { groups = 1, threads = 256 }, out)
    assert.truthy(ran and out[256] == 256 or message:find("smaller groups", 1, true))
  end)
end)

describe("a table in memory", function()
  it("takes keys of every type", function()
    as_lua(function(n)
      local t, token, sum, count = { name = 1 }, {}, 0, 0
      for i = -n, n do t[i * i * i], t[i / 4], t[i > 0] = i, i * 2, i end
      t[token], t[math.sin], t[n * 1.0] = 5, 6, 7
      for i = 1, n, 3 do t[i / 4], t[-i * i * i] = nil, nil end
      for key, value in pairs(t) do
        count = count + 1
        sum = sum + value * (math.type(key) == "integer" and key or math.type(key) == "float" and 3 or 5)
      end
      return sum, count, t[token], t[math.sin], t[n], t[{}] == nil, t[0 / 0] == nil, t[0.75] or 0
    end, SMALL)
  end)

  it("holds values of every type", function()
    local captured = { n = 4 }
    as_lua(function(n)
      local kinds, list, sum = { 1, 2.5, false, "text", captured, math.abs, { n = n }, function() return n end }, {}, 0
      for i = 1, n do list[i] = kinds[i % #kinds + 1] end
      for i, v in ipairs(list) do
        local kind = type(v)
        sum = sum + i * (kind == "table" and v.n or kind == "function" and v(-3) or kind == "string" and #v or v or 9)
      end
      return sum + 0.0, list[4] == captured
    end, SMALL)
  end)

  it("keeps its identity and its class as it moves there", function()
    local Counter = {}
    Counter.__index = Counter
    function Counter:add(by) self.n = self.n + by return self end
    function Counter.__eq(a, b) return a.n % 2 == b.n % 2 end
    as_lua(function(n)
      local first, all = setmetatable({ n = 0 }, Counter), {}
      first.me = first
      for i = 1, n do all[i] = i % 3 == 0 and first or setmetatable({ n = i }, Counter) end
      for i, counter in ipairs(all) do counter:add(i) end
      return first.me.me.n, rawequal(all[3], first), all[1] == all[2], getmetatable(all[1]) == Counter
    end, SMALL)
  end)

  it("can be changed while it is traversed", function()
    as_lua(function(n)
      local t, visits, sum = { 1, 2, 3, [-4] = 4, [0] = 5, a = 6, [2.5] = 7 }, 0, 0
      t[1] = n % 2 == 0 and 1 or nil
      for key, value in pairs(t) do t[key], visits = value % 3 ~= n % 3 and value * 2 or nil, visits + 1 end
      for _, value in pairs(t) do sum = sum + value end
      return visits, sum
    end, SMALL)
  end)

  it("serves as a queue whose keys pass the capacity", function()
    as_lua(function(n)
      local queue, first, last, sum = {}, 1, 0, 0
      for i = 1, 100 * n do
        last = last + 1
        queue[last] = i * i
        if i % 7 ~= 0 then sum, queue[first], first = sum + queue[first], nil, first + 1 end
      end
      return sum
    end, SMALL)
  end)

  it("gives nil for a key that it lacks, and names the key if that nil is used #compiled", function()
    local source = "return function(n)\n local t = {} for i = 1, n do t[i] = i end return t[3] %s end"
    assert.same({ nil, 3 }, run(source:format "", { 2, 3 })())
    raises(run(source:format "+ 1", { 2, 3 }), "user:2:", "nil value", "index 3", "element 1")
  end)

  it("raises where Lua's length is unspecified #compiled", function()
    raises(run("return function(n)\n local t = {} t[n] = 1 return #t end", { 1, 3 }), "user:2:", "hole", "element 2")
    as_lua(function(n)
      local t = {}
      for i = n, 1, -1 do t[i] = i end
      return #t
    end, SMALL)
  end)
end)

describe("structures that grow", function()
  it("include lists, rings and matrices", function()
    as_lua(function(n)
      local ring = { value = 0 }
      ring.before, ring.after = ring, ring
      for i = 1, n do
        local node = { value = i, before = ring, after = ring.after }
        ring.after.before, ring.after = node, node
        ring = i % 2 == 0 and node or ring.before
      end
      local distance = { [0] = {} }
      for j = 0, n do distance[0][j] = j end
      for i = 1, n do
        distance[i], ring = { [0] = i }, ring.after
        for j = 1, n do
          local change = distance[i - 1][j - 1] + (ring.value == j and 0 or 1)
          distance[i][j] = math.min(distance[i - 1][j] + 1, distance[i][j - 1] + 1, change)
        end
      end
      return distance[n][n], ring.value
    end, SMALL)
  end)

  it("include closures that share variables", function()
    as_lua(function(n)
      local calls, steps = 0, {}
      local function all(x) return x end
      for i = 1, n do
        local own = i
        steps[i] = function(x) calls, own = calls + 1, own + 1 return x * 3 + own end
      end
      for _, step in ipairs(steps) do
        local earlier = all
        all = function(x) return step(earlier(x)) end
      end
      return all(1), all(2), calls
    end, SMALL)
  end)
end)
