-- The module gpu.image: PNG files as u8 arrays of height x width [x channels].
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local check_save = require "gpu.check_save"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"

core.require_png()

local MAX_CHANNELS = 4

---@param path string
---@param options? { channels: integer }
---@return gpu.Array
local function load(path, options)
  local channels = arguments.options(options, { "channels" }).channels
  if channels ~= nil then
    channels = arguments.index("image.load", "option 'channels'", channels, MAX_CHANNELS)
  end
  local file <close> = core.open_file("image.load", path)
  return core.read_png(file, channels)
end

local function advice_for(dtype)
  if dtype == "bool" then
    return 'convert it first, with a:map(function(x) return x and 255 or 0 end, "u8")'
  elseif dtypes.is_float[dtype] then
    return 'scale it first; from 0..1, with a:map(function(x) return gpu.u8(gpu.clamp(x, 0, 1) * 255 + 0.5) end, "u8")'
  end
  return dtypes.size[dtype] and 'bring its values into 0..255, and convert it with a:astype("u8")'
    or "put the channels of a pixel along the last axis, with gpu.stack({r, g, b}, {axis = 3})"
end

local function check_picture(picture)
  jagged.refuse("image.save", picture)
  if picture.dtype ~= "u8" then
    arguments.refuse("image.save", "expected an array of u8, got one of %s: %s", picture.dtype,
      advice_for(picture.dtype))
  end
  local shape = picture.shape
  if #shape < 2 or #shape > 3 or (shape[3] or 1) > MAX_CHANNELS then
    arguments.refuse("image.save", "expected height x width, or height x width x 1 to 4 channels, got the shape %s: %s",
      table.concat(shape, "x"), #shape == 3 and shape[1] <= MAX_CHANNELS
      and "put the channels last, with gpu.stack({r, g, b}, {axis = 3})" or "use reshape, or save one a[i]")
  elseif core.count(picture) == 0 then
    arguments.refuse("image.save", "a PNG cannot be empty, and the shape is %s", table.concat(shape, "x"))
  end
end

---@param picture gpu.Array|table
---@param path string
---@param extra? any
local function save(picture, path, extra)
  check_save("image.save", "png", picture, path, extra)
  local copy <close> = type(picture) == "table" and core.fromtable(picture, "u8")
  picture = copy or arguments.array("image.save", picture)
  check_picture(picture)
  local file <close> = core.create_file("image.save", path)
  core.settle(picture)
  core.write_png(file, picture)
  core.commit_file(file)
end

return { load = core.entry(load), save = core.entry(save) }
