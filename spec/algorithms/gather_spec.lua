local gpu = require "gpu"
local check = require "spec.support.check"

local sequence = check.sequence

local function gathered(t, indices)
  if type(indices) == "number" then return t[indices] end
  return sequence(#indices, function(i) return gathered(t, indices[i]) end)
end

local function as_lua(t, indices, dtype)
  local array = gpu.array(t, dtype)
  local result = array:gather(indices)
  check.identical(gathered(t, indices), result:totable())
  assert.equal(array.dtype, result.dtype)
end

describe("gather", function()
  before_each(function() math.randomseed(5) end)

  it("reads the elements at every size, from views", function()
    local t = sequence(1000, function() return math.random() end)
    local view = gpu.array({ 0.5, table.unpack(t) }):slice(2)
    for _, n in ipairs { 0, 1, 31, 257, 1025 } do
      local indices = sequence(n, function() return math.random(#t) end)
      check.identical(gathered(t, indices), view:gather(gpu.array(indices, "i32")):totable())
    end
  end)

  it("takes indices of any shape, and rows of any shape", function()
    as_lua({ 5, 6, 7 }, { { 3, 1 }, { 2, 2 } }, "u8")
    as_lua({ 5, 6, 7 }, { { 3 }, {}, { 2, 1 } }, "u8")
    local cube = { { { 1, 2 }, { 3, 4 } }, { { 5, 6 }, { 7, 8 } }, { { 9, 0 }, { 1, 2 } } }
    as_lua(cube, { 3, 1, 3 })
    as_lua(cube, { { 3, 1 }, { 2, 2 } })
    as_lua(cube, { { 3 }, { 2, 2 } })
    assert.same({ 0, 2, 2 }, gpu.gather(cube, {}).shape)
  end)

  it("moves strings, mixed values and records", function()
    as_lua({ "pear", "fig", "plum" }, { 3, 3, 1 })
    as_lua({ 1, 2.5, false }, { 3, 2, 1, 1 }, "any")
    local class = {}
    local t = { setmetatable({ x = 1, name = "a" }, class), { x = 2, name = "b", tag = true } }
    as_lua(t, { 2, 1, 2 })
    assert.equal(class, getmetatable(gpu.gather(t, { 2, 1 })[2]))
  end)

  it("moves lists, and gives each copy its own items", function()
    local rows = { { 1, 2, 3 }, {}, { 4 }, { 5, 6 } }
    as_lua(rows, { 4, 2, 1, 4, 2 })
    as_lua(rows, { { 4, 2 }, { 1, 3 } })
    as_lua(rows, {})
    as_lua({ { { 1 }, { 2, 3 } }, { { 4, 5, 6 } } }, { 2, 1, 2 })
    as_lua({ { id = 1, path = { 1, 2 } }, { id = 2, path = { 3 } }, { id = 3 } }, { 2, 3, 1, 2 })
    local twice = gpu.gather(rows, { 4, 4 })
    twice[1][1] = 0
    assert.same({ { { 0, 6 }, { 5, 6 } }, 17 }, { twice:totable(), twice:sum() })
    local points = gpu.array({ { 1, 2 }, { 3, 4 } }):rows():gather { 2, 2, 1 }
    points[1] = { 7, 8 }
    assert.same({ { 7, 8 }, { 3, 4 }, { 1, 2 } }, points:totable())
  end)

  it("takes floats that are whole, and names an index that is not one of the array's", function()
    as_lua({ 5, 6, 7 }, { 3.0, 1.0 })
    local gather = check.load "return function(a, indices) return a:gather(indices):totable() end"
    local a = gpu.array { 5, 6, 7 }
    for _, bad in ipairs { 0, 4, -1, math.mininteger, (1 << 32) + 1 } do
      check.raises(function() gather(a, { 1, bad }) end,
        ("user:1: gather: index %d is out of range 1..3 (element 2)"):format(bad))
    end
    check.raises(function() gather(a, { 1.5, 2 }) end, "gather: index 1.5 is not an integer (element 1)")
    check.raises(function() gather(a, gpu.array({ 1, true }, "any")) end, "index true is not an integer (element 2)")
    check.raises(function() gather(a, { 1, "2" }) end, 'gather: index "2" is a string, not an integer (element 2)')
    check.raises(function() gather(a:slice(1, 0), { 1 }) end, "index 1 is out of range 1..0")
    check.raises(function() gather(gpu.array { { 1 }, { 2, 3 } }, { 3 }) end, "index 3 is out of range 1..2")
    check.raises(function() a:gather { true } end, "must be numbers", "filter")
    check.raises(function() a:gather(2) end, "write {2}")
  end)

  it("names a bad index of a row by its place among the indices #compiled", function()
    check.raises(function() gpu.gather({ { 1, 2 } }, { { 1, 1 }, { 1, 7 } }):totable() end, "(element 2, 2, ")
  end)

  it("does not round a table of indices to the configured precision", check.without_builds(function()
    finally(function() gpu.configure { precision = "f64" } end)
    gpu.configure { precision = "f32" }
    check.raises(function() gpu.gather({ 5, 6, 7 }, { 2 ^ 24 + 1 }):totable() end, "index 16777217 is")
  end))

  it("may overwrite its own input", function()
    local a = gpu.array { 2, 3, 1 }
    local before = a:gather(a)
    a:assign(a:gather(a))
    assert.same({ { 3, 1, 2 }, { 3, 1, 2 } }, { a:totable(), before:totable() })
  end)

  it("fuses with what makes its indices and what uses it #compiled", function()
    local a = gpu.range(100):eval()
    require("spec.support.switches").with({ fusion = true }, function()
      assert.equal(1, check.counted("launches", function() (a:gather(101 - a) * 2):eval() end))
    end)
  end)
end)
