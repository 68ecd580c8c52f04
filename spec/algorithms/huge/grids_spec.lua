local gpu = require "gpu"

local device = gpu.device()
local SIDE = 46349 -- its square is past 2^31

local has_room = device.kind == "gpu" and device.memory >= 24 << 30 and device.max_allocation >= 2 * SIDE * SIDE
local it_with_room = has_room and it or pending

local function pattern(i, j) return (i * 3 + j * 5) % 251 end
local function differ(a, b) return a ~= b end

describe("past 2^31 elements", function()
  it_with_room("a stencil reads the neighbours", function()
    local grid <close> = gpu.generate({ SIDE, SIDE }, pattern, "u8")
    local got <close> = grid:stencil(function(n) return n(-1, 0) - n(1, 1) end, { edge = "wrap", dtype = "i16" }):eval()
    assert.equal(0, gpu.map(got, function(x, i, j)
      return x ~= pattern((i - 2) % SIDE + 1, j) - pattern(i % SIDE + 1, j % SIDE + 1)
    end, { index = true }):count())
  end)

  it_with_room("each axis is reduced", function()
    local diagonal <close> = gpu.generate({ SIDE, SIDE }, function(i, j) return i == j and i % 200 + 2 or 1 end, "u8")
    local places <close> = gpu.range(SIDE)
    diagonal:eval()
    for axis = 1, 2 do
      assert.equal(0, gpu.map(diagonal:sum { axis = axis }, SIDE + places % 200 + 1, differ):count())
      assert.equal(0, gpu.map(diagonal:argmax { axis = axis }, places, differ):count())
    end
    local line <close> = diagonal:reshape { 1, SIDE * SIDE }
    line[1][SIDE * SIDE - 1] = 255
    assert.same({ SIDE * SIDE - 1 }, line:argmax({ axis = 2 }):totable())
  end)
end)
