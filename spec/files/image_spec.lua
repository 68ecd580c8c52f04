local check = require "spec.support.check"
local gpu = require "gpu"
local image = require "gpu.image"
local new_scratch = require "spec.files.scratch"
local png = require "spec.files.png"
local process = require "spec.support.process"

local function grid(height, width, pixel)
  return check.sequence(height, function(y) return check.sequence(width, function(x) return pixel(y, x) end) end)
end

local function noise(height, width, samples, depth)
  return grid(height, width, function(y, x)
    return check.sequence(samples, function(c) return (y * 7919 + x * x * 3571 + c * 21011) % (1 << depth) end)
  end)
end

describe("gpu.image", function()
  local scratch
  before_each(function() scratch = new_scratch() end)
  after_each(function() scratch:remove() end)

  local function load(bytes, options) return image.load(scratch:write("in.png", bytes), options) end

  it("loads the file's own samples, at every depth, interlaced or not, whatever its gamma", function()
    local gamma = png.chunk("gAMA", (">I4"):pack(100000))
    for kind, samples in pairs { [png.GREY] = 1, [png.GREY_ALPHA] = 2, [png.RGB] = 3, [png.RGBA] = 4 } do
      for _, depth in ipairs(samples == 1 and { 1, 2, 4, 8, 16 } or { 8, 16 }) do
        for _, size in ipairs { { 1, 1 }, { 9, 11 } } do
          local rows = noise(size[1], size[2], samples, depth)
          local want = grid(size[1], size[2], function(y, x)
            local pixel = check.sequence(samples, function(c)
              return depth == 16 and rows[y][x][c] >> 8 or rows[y][x][c] * 255 // ((1 << depth) - 1)
            end)
            return samples == 1 and pixel[1] or pixel
          end)
          for _, interlaced in ipairs { false, true } do
            local format = { kind = kind, depth = depth, interlaced = interlaced, chunks = gamma }
            local picture = load(png.encode(rows, format))
            assert.equal("u8", picture.dtype)
            check.identical(want, picture:totable())
          end
        end
      end
    end
  end)

  it("looks colours up in a palette, and turns a transparent colour into alpha", function()
    local rows, palette = { { { 0 }, { 1 } } }, png.chunk("PLTE", "\1\2\3\4\5\6")
    for _, depth in ipairs { 1, 2, 4, 8 } do
      local format = { kind = png.PALETTE, depth = depth, chunks = palette }
      check.identical({ { { 1, 2, 3 }, { 4, 5, 6 } } }, load(png.encode(rows, format)):totable())
      format.chunks = palette .. png.chunk("tRNS", "\9")
      check.identical({ { { 1, 2, 3, 9 }, { 4, 5, 6, 255 } } }, load(png.encode(rows, format)):totable())
    end
    check.identical({ { { 0, 255 }, { 1, 0 } } },
      load(png.encode(rows, { kind = png.GREY, depth = 8, chunks = png.chunk("tRNS", "\0\1") })):totable())
  end)

  it("gives the channels that are asked for", function()
    for kind, pixels in pairs {
      [png.GREY] = { from = { 70 }, 70, { 70, 255 }, { 70, 70, 70 }, { 70, 70, 70, 255 } },
      [png.GREY_ALPHA] = { from = { 70, 9 }, 70, { 70, 9 }, { 70, 70, 70 }, { 70, 70, 70, 9 } },
      [png.RGB] = { from = { 200, 100, 50 }, 124, { 124, 255 }, { 200, 100, 50 }, { 200, 100, 50, 255 } },
      [png.RGBA] = { from = { 200, 100, 50, 9 }, 124, { 124, 9 }, { 200, 100, 50 }, { 200, 100, 50, 9 } },
    } do
      local bytes = png.encode(grid(2, 3, function() return pixels.from end), { kind = kind, depth = 8 })
      for channels, want in ipairs(pixels) do
        check.identical(grid(2, 3, function() return want end), load(bytes, { channels = channels }):totable())
      end
    end
    check.raises(function() load("", { channels = 5 }) end, "image_spec.lua:", "'channels' must be an integer in 1..4")
    check.raises(function() load("", { channel = 3 }) end, "'channel'")
  end)

  it("saves tables, views and pending arrays", function()
    local path = scratch:path "out.png"
    local function saved(picture)
      image.save(picture, path)
      return image.load(path):totable()
    end
    for channels = 2, 4 do check.identical(noise(5, 3, channels, 8), saved(noise(5, 3, channels, 8))) end
    check.identical({ { 1, 2 } }, saved { { { 1 }, { 2.0 } } })
    local frames = gpu.array(noise(3, 4, 5, 8), "u8")
    check.identical(noise(3, 4, 5, 8)[2], saved(frames[2]))
    check.identical(grid(3, 2, function(y, x) return y * 10 + x end),
      saved(gpu.generate({ 3, 2 }, function(y, x) return y * 10 + x end, "u8")))
  end)

  it("says how to make a picture of what is not one", check.without_builds(function()
    for _, case in ipairs {
      { gpu.zeros { 2, 2 }, "f64", "* 255" }, { gpu.zeros({ 2, 2 }, "i64"), "i64", 'astype("u8")' },
      { gpu.full({ 2, 2 }, true), "bool", "255 or 0" }, { gpu.array { { r = 1 } }, "record", "gpu.stack" },
      { gpu.zeros(4, "u8"), "shape 4:", "reshape" }, { gpu.zeros({ 3, 8, 9 }, "u8"), "3x8x9", "channels last" },
      { gpu.zeros({ 0, 3 }, "u8"), "cannot be empty" }, { { { 1, 300 } }, "300", "u8" },
      { { { 1 }, { 1, 2 } }, "jagged" },
      { gpu.frombytes(("x"):rep(1000001), "u8", { 1, 1000001 }), "past the limit" }, { "out.png", "expected an array" },
    } do
      check.raises(function() image.save(case[1], scratch:path "out.png") end, "image_spec.lua:", table.unpack(case, 2))
    end
    assert.equal("", scratch:names())
  end))

  it("refuses a file that is cut anywhere, or has any byte changed", function()
    local bytes = png.encode({ { { 0 }, { 1 } } },
      { kind = png.PALETTE, depth = 8, chunks = png.chunk("PLTE", "abcdef") .. png.chunk("tRNS", "x") })
    for i = 1, #bytes do
      check.raises(function() load(bytes:sub(1, i - 1)) end, "in.png: ", i == 1 and "empty" or "cut short")
      check.raises(function() load(bytes:sub(1, i - 1) .. string.char(bytes:byte(i) ~ 4) .. bytes:sub(i + 1)) end,
        "image.load: cannot read ", "in.png: ")
    end
    check.raises(function() load "P6 1 1 255 abc" end, "not a PNG")
    check.raises(function() load "\xFF\xD8\xFF\xE0" end, "JPEG")
    check.raises(function() load "\x93NUMPY\1\0" end, "gpu.load")
    for _, change in ipairs { { "\r\n", "\n" }, { "\n", "\r\n" }, { "\r?\n", "\r\n" } } do
      check.raises(function() load((bytes:gsub(table.unpack(change)))) end, "line endings")
    end
  end)

  it("refuses a size that the file cannot hold before it allocates", function()
    for side, words in pairs { [20000] = "cannot fit", [40000] = "past the limit", [0x7FFFFFFF] = "past the limit" } do
      local bytes = png.encode({ { { 0 } } }, { kind = png.GREY, depth = 1, width = side, height = side })
      local reserved = gpu.stats().bytes_reserved
      check.raises(function() load(bytes) end, side .. " wide", words)
      assert.is_true(gpu.stats().bytes_reserved <= reserved)
    end
  end)

  it("can be the first module that a script requires", function()
    local script = [[local image = require "gpu.image"; image.save({ { 1, 2 } }, "a.png")
      print(require("gpu").sum(image.load "a.png"))]]
    assert.equal("3", scratch:shell(("LUAGPU_DEVICE=lua %s -e %s"):format(process.lua(), process.quote(script))))
  end)
end)
