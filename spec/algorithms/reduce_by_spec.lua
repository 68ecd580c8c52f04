local gpu = require "gpu"
local check = require "spec.support.check"

local sequence = check.sequence

local function add(a, b) return a + b end

-- Composes the maps x -> m * x + c, each packed in an integer: associative, and any change of order shows.
local function compose(a, b)
  return (a >> 32) * (b >> 32) << 32 | (a * (b >> 32) + b) & 0xFFFFFFFF
end

local function maps(n) return sequence(n, function() return math.random(0) | 1 << 32 end) end

local function as_lua(keys, values, f, options)
  local distinct, totals = {}, {}
  for i, key in ipairs(keys) do
    local total = totals[key]
    if total == nil then distinct[#distinct + 1], total = key, options and options.init end
    totals[key] = total == nil and values[i] or f(total, values[i])
  end
  table.sort(distinct)
  local got_keys, got = gpu.reduce_by(keys, values, f, options)
  check.identical(distinct, got_keys:totable())
  check.identical(sequence(#distinct, function(k) return totals[distinct[k]] end), got:totable())
end

describe("reduce_by", function()
  before_each(function() math.randomseed(5) end)

  it("keeps each key's values in order", function()
    for _, n in ipairs { 0, 1, 2, 33, 120 } do
      as_lua(sequence(n, function() return math.random(-1, 1) * math.random(0, 1) end), maps(n), compose)
    end
    as_lua({ 5, 3, 5 }, maps(3), compose, { init = maps(1)[1] })
  end)

  it("does so for keys with any number of values #large #compiled", function()
    for _, lengths in ipairs { { 512 }, { 16, 15, 1, 256, 17, 31, 32, 255, 257, 4096, 1 }, { 3, 70001, 2, 8191 } } do
      local keys = {}
      for key, length in ipairs(lengths) do
        for _ = 1, length do
          local place = math.random(#keys + 1)
          keys[#keys + 1], keys[place] = keys[place], key
        end
      end
      as_lua(keys, maps(#keys), compose)
    end
  end)

  it("takes no records at all", function()
    as_lua({}, {}, function(a, b) return { x = a.x + b.x } end, { init = { x = 0 } })
  end)

  it("never joins the values of two keys, and takes strings and records", function()
    local keys = sequence(90, function(i) return i % 9 == 0 and "fig" or i == 50 and "" or "pear" end)
    as_lua(keys, sequence(90, function(i) return { key = keys[i], first = i, sum = i / 4 } end), check.load [[
      return function(a, b)
        assert(a.key == b.key)
        return { key = a.key, first = a.first, sum = a.sum + b.sum }
      end]])
  end)

  it("takes NaNs as one key, and both zeros as one", function()
    local keys, totals = gpu.reduce_by({ 0 / 0, 0.0, -1.5, -0.0, 0 / 0 }, maps(5), compose)
    check.identical({ -1.5, 0.0, 0 / 0 }, keys:totable())
    assert.equal(3, #totals)
  end)

  it("reduces rows column by column, and widens narrow values #large", function()
    local keys, sums = gpu.reduce_by({ 2, 1, 2 }, gpu.array({ { 200, 1 }, { 3, 4 }, { 100, 6 } }, "u8"), add)
    assert.same({ { 1, 2 }, { { 3, 4 }, { 300, 7 } }, "i64" }, { keys:totable(), sums:totable(), sums.dtype })
    assert.same({ 1, 2 }, select(2, gpu.reduce_by({ 2, 1, 2 }, 1, add)):totable())
  end)

  it("takes one float at the precision asked for", check.without_builds(function()
    assert.equal("f32", select(2, gpu.reduce_by({ 1 }, 0.5, add, { precision = "f32" })).dtype)
  end))

  it("names the element at which the function faults", function()
    local checked = check.load "return function(a, b) assert(b ~= -77, 'no') return a + b end"
    local keys, values = { 2, 1, 2, 1 }, { 1, 2, -77, 4 }
    check.raises(function() select(2, gpu.reduce_by(keys, values, checked)):totable() end, "user:1: no (element 3)")
  end)

  it("frees its scratch #large", function()
    local keys, values = gpu.array(sequence(70, function(i) return i % 2 end)), gpu.array(maps(70))
    collectgarbage()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    assert.equal(0, check.counted("bytes_live", function()
      local distinct <close>, totals = gpu.reduce_by(keys, values, compose) -- luacheck: ignore distinct
      totals:free()
    end))
  end)

  it("refuses what has no meaning", function()
    check.raises(function() gpu.reduce_by({ 1, 1 }, { 1, 2 }, function(s, x) return s + x * x end) end,
      "reduce_by: the function is not associative")
    check.raises(function() gpu.reduce_by({ 1, 1 }, { 1 }, add) end, "the keys have the shape 2, but the values 1")
    check.raises(function() gpu.reduce_by({ { x = 1 } }, { 1 }, add) end, "no order")
    check.raises(function() gpu.reduce_by({ 1 }, { 1 }) end, "expected a function")
    check.raises(function() gpu.reduce_by({ 1 }, { 1 }, add, { axis = 1 }) end, "'axis'")
  end)
end)
