-- Turns a picture grey, blurs it, finds its edges and equalises them. The output shows the four stages.
--   lua5.4 examples/image_pipeline.lua [INPUT.png [OUTPUT.png]]
local gpu = require "gpu"
local image = require "gpu.image"
local folder = debug.getinfo(1, "S").source:match "^@(.-)[^/]*$"
local cli = dofile(folder .. "cli.lua")

local input, output =
  cli.arguments(arg, { "INPUT.png", folder .. "../docs/images/path_tracer.png" }, { "OUTPUT.png", "stages.png" })
local pixels = image.load(input, { channels = 4 })
local height, width = table.unpack(pixels.shape)

local grey = gpu.generate({ height, width }, function(row, column)
  local red, green, blue, alpha = table.unpack(pixels[row][column], 1, 4)
  local light = (299 * red + 587 * green + 114 * blue) // 1000
  return 255 - (255 - light) * alpha // 255 -- on white paper
end, "u8")

local BELL = { 1, 4, 6, 4, 1 }
local blurred = grey:stencil(function(near)
  local sum = 0
  for y = -2, 2 do
    for x = -2, 2 do sum = sum + BELL[y + 3] * BELL[x + 3] * near(y, x) end
  end
  return sum // 256
end, { edge = "clamp", dtype = "u8" })

local edges = blurred:stencil(function(near) -- Sobel's operator
  local across = near(-1, 1) + 2 * near(0, 1) + near(1, 1) - near(-1, -1) - 2 * near(0, -1) - near(1, -1)
  local down = near(1, -1) + 2 * near(1, 0) + near(1, 1) - near(-1, -1) - 2 * near(-1, 0) - near(-1, 1)
  return math.min(math.floor(math.sqrt(across ^ 2 + down ^ 2)), 255)
end, { edge = "clamp", dtype = "u8" })

-- Each pixel becomes the share of pixels that are darker, which spreads the levels evenly.
local darker = edges:histogram(256, { min = 0, max = 256 }):cumsum { exclusive = true }
local equalised = edges:map(function(level) return 256 * darker[level + 1] // (height * width) end, "u8")

local function beside(left, right) return gpu.stack({ left, right }, { axis = 2 }):reshape { height, 2 * width } end
image.save(gpu.concat(beside(grey, blurred), beside(edges, equalised)), output)
print(("picture: %s, from %s (%d x %d)"):format(output, input, width, height))
