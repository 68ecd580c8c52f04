local gpu = require "gpu"
local check = require "spec.support.check"
local as_lua, raises, run = check.strictly_as_lua, check.raises, check.mapping

local SMALL = { 0, 1, 2, 3, 7 }

describe("recursion", function()
  it("runs on a stack, through loops, other functions and changing types", function()
    local function ackermann(m, n)
      if m == 0 then return n + 1 end
      return ackermann(m - 1, n == 0 and 1 or ackermann(m, n - 1))
    end
    local function partitions(n, most)
      local count = n == 0 and 1 or 0
      for part = 1, math.min(n, most) do count = count + partitions(n - part, part) end
      return count
    end
    local is_odd
    local function is_even(n) if n == 0 then return true end return is_odd(n - 1) end
    function is_odd(n) if n == 0 then return false end return is_even(n - 1) end
    local function halve(x, n)
      if n == 0 then return x, 0 end
      local value, calls = halve(x / 2, n - 1)
      return value + x, calls + 1
    end
    as_lua(function(n)
      local value, calls = halve(3, n)
      return ackermann(2, n), partitions(2 * n, 2 * n), is_even(n * 100001), value + 0.0, calls,
        math.type(value) == "float"
    end, SMALL)
  end)

  it("takes and gives objects without memory", function()
    local function walk(point, tally, n)
      tally.calls = tally.calls + 1
      if n <= 0 then return point end
      local far = walk({ x = point.x + n, y = point.y * 2 }, tally, n - 1)
      return { x = far.x + walk(point, tally, n - 2).y, y = far.y }
    end
    local function f(n)
      local start, tally = { x = 1, y = n }, { calls = 0 }
      local finish = walk(start, tally, n)
      finish.x = finish.x + 1
      return start.x, finish.x, finish == start, tally.calls
    end
    as_lua(f, SMALL)
    assert.is_nil(gpu.array(SMALL):map(f):source("cuda"):find("heap_new"))
  end)

  it("makes tail calls with objects into loops", function()
    local function trade(a, b, n)
      if n == 0 then return a end
      a.n = a.n * 3 + n
      return trade(b, n % 5 == 0 and { n = n } or a, n - 1)
    end
    as_lua(function(n)
      local a, b = { n = 1 }, { n = 2 }
      return trade(a, b, n * 1001).n, a.n, b.n
    end, SMALL)
  end)

  it("makes tail calls among several functions into one loop", function()
    local idle, busy
    local function resting(n, tally) return idle(n - 1, tally, 7) end
    function idle(n, tally, gain)
      tally.sum = tally.sum + gain
      if n <= 0 then return tally.sum elseif n % 3 == 0 then return idle(n - 1, tally, 1) end
      return busy(tally, n - 1)
    end
    function busy(tally, n)
      if n <= 0 then return -tally.sum elseif n % 5 == 0 then return busy(tally, n - 1) end
      return resting(n, tally)
    end
    as_lua(function(n)
      local tally = { sum = 0 }
      return idle(n * 10007, tally, 0), tally.sum
    end, SMALL)
  end)

  it("walks down tables whose fields differ by level", function()
    local function leaf(t, path) return t.n and t or leaf(t[(path & 1) + 1], path >> 1) end
    as_lua(function(n) return leaf({ { { n = 1 }, { n = n } }, { n = 3 } }, n).n end, SMALL)
  end)

  it("builds and walks trees", function()
    local function insert(node, key)
      if not node then return { key = key } end
      local side = key < node.key and "left" or "right"
      node[side] = insert(node[side], key)
      return node
    end
    local function visit(node, action)
      if node then
        visit(node.left, action)
        action(node.key)
        visit(node.right, action)
      end
    end
    as_lua(function(n)
      local root, hash = nil, 0
      for i = 1, 20 * n do root = insert(root, i * 37 % 101) end
      visit(root, function(key) hash = hash * 31 + key end)
      return hash
    end, SMALL)
  end)

  it("keeps each level's tables while deeper ones make more", function()
    local function sorted(list)
      if #list < 2 then return list end
      local halves, merged, i, j = { {}, {} }, {}, 1, 1
      for k, v in ipairs(list) do table.insert(halves[k % 2 + 1], v) end
      local left, right = sorted(halves[1]), sorted(halves[2])
      while left[i] or right[j] do
        if not right[j] or left[i] and left[i] <= right[j] then
          merged[#merged + 1], i = left[i], i + 1
        else
          merged[#merged + 1], j = right[j], j + 1
        end
      end
      return merged
    end
    as_lua(function(n)
      local list, hash = {}, 0
      for i = 1, 50 * n do list[i] = i * 7919 % 1009 end
      for _, v in ipairs(sorted(list)) do hash = hash * 31 + v end
      return hash
    end, SMALL)
  end)

  it("runs in closures made in the function", function()
    as_lua(function(n)
      local columns, solutions = {}, 0
      local function is_safe(row, column)
        for earlier = 1, row - 1 do
          if columns[earlier] == column or math.abs(columns[earlier] - column) == row - earlier then return false end
        end
        return true
      end
      local function place(row)
        if row > n then solutions = solutions + 1 return end
        for column = 1, n do
          if is_safe(row, column) then
            columns[row] = column
            place(row + 1)
          end
        end
      end
      place(1)
      local memo = {}
      local function fibonacci(k)
        memo[k] = memo[k] or k < 2 and k or fibonacci(k - 1) + fibonacci(k - 2)
        return memo[k]
      end
      return solutions, fibonacci(10 * n)
    end, SMALL)
  end)

  it("goes round several functions that also call themselves", function()
    local sum
    local function factor(reader)
      local token = reader:next()
      if token == 0 then return -factor(reader) end
      return token == 1 and sum(reader) or token
    end
    local function product(reader) return factor(reader) * (reader:next() == 2 and product(reader) or 1) end
    function sum(reader) return product(reader) + (reader:next() > 2 and sum(reader) or 0) end
    local function next_token(reader)
      reader.state, reader.left = reader.state * 48271 % 2147483647, reader.left - 1
      return reader.left > 0 and reader.state % 5 or -1
    end
    as_lua(function(n)
      local reader = { state = n + 1, left = 40, next = next_token }
      return sum(reader), reader.left
    end, check.sequence(50, function(i) return i * 1009 end))
  end)

  it("takes varargs, and constants that would end it only after long", function()
    local function total(first, ...) return first and first + total(...) or 0 end
    local function repeated(n, ...) return n == 0 and select("#", ...) or repeated(n - 1, ...) + total(...) end
    local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
    as_lua(function(n) return repeated(n, 1, n, 3), fibonacci(20) + n end, SMALL)
  end)

  it("shares scratch state and the stream of random numbers", function()
    local last
    local function draw(n)
      last = n
      return n == 0 and 0 or math.random(1 << 40) + draw(n - 1) + last
    end
    local function loop(n)
      local sum = 0
      for _ = 1, n do sum = sum + math.random(1 << 40) end
      return sum
    end
    assert.same(gpu.map(SMALL, loop, { seed = 3 }):totable(), gpu.map(SMALL, draw, { seed = 3 }):totable())
  end)

  it("stops at the options depth and steps #compiled", function()
    local down = "local function down(n)\n return n == 0 and 0 or 1 + down(n - 1) end return down"
    assert.same({ 1000 }, run(down, { 1000 })())
    raises(run(down, { 1, 1e6 // 1 | 0 }), "user:2:", "depth", "element 2")
    assert.same({ 5000 }, run(down, { 5000 }, { depth = 5000 })())
    raises(run(down, { 11 }, { depth = 10 }), "'depth', which is 10")
    local spin = "local function spin(n)\n if n < 0 then return n end return spin(n % 7) end return spin"
    raises(run(spin, { 1 }, { steps = 1000 }), "user:2:", "steps")
  end)
end)
