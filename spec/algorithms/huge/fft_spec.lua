local gpu = require "gpu"

local device = gpu.device()
local LENGTH = 9 << 28

-- Input and output of a pass are 18 GiB each.
local has_room = device.kind == "gpu" and device.memory >= 48 << 30 and device.max_allocation >= 4 * LENGTH
local it_with_room = has_room and it or pending

describe("fft past 2^31 elements", function()
  it_with_room("turns an impulse into a wave", function()
    local length, place = LENGTH, 1234567891
    gpu.configure { libraries = false }
    finally(function() gpu.configure { libraries = os.getenv "LUAGPU_LIBRARIES" ~= "off" } end)
    local impulse <close> = gpu.generate(length, function(j) return j == place + 1 and 1 or 0 end, "f32")
    local re <close>, im = gpu.fft(impulse)
    local _ <close> = im
    local errors <close> = gpu.map(re, im, function(x, y, k)
      local angle = gpu.f32(-2 * math.pi * ((k - 1) * place % length) / length)
      return math.abs(x - math.cos(angle)) + math.abs(y - math.sin(angle))
    end, { index = true })
    assert.near(0, errors:max(), 5e-6)
  end)
end)
