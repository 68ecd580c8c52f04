-- Keeps a save from writing another file than its caller expects.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"

local WRITERS = { npy = "gpu.save", png = 'require("gpu.image").save' }
local UNWRITTEN = {
  avif = true, bmp = true, csv = true, exr = true, gif = true, gz = true, h5 = true, hdf5 = true, jpeg = true,
  jpg = true, json = true, mat = true, npz = true, parquet = true, pdf = true, pgm = true, pkl = true, ppm = true,
  pt = true, safetensors = true, svg = true, tif = true, tiff = true, tsv = true, txt = true, webp = true,
  xlsx = true, zip = true,
}

---@param name string of the operation
---@param format "npy"|"png" what the operation writes
---@param array any
---@param path any
---@param extra any is ignored, as in Lua, unless it asks for a conversion
return function(name, format, array, path, extra)
  local extension = string.lower(type(path) == "string" and string.match(path, "%.(%w+)$") or format)
  if type(array) == "string" then
    arguments.refuse(name, "expected an array or a table, and then the path; got %s first", core.describe(array))
  elseif type(extra) == "table" or dtypes.size[extra] then
    arguments.refuse(name, "it takes no options, and writes the array as it is: convert it first, with astype or map")
  elseif extension ~= format and WRITERS[extension] then
    arguments.refuse(name, "this writes a .%s file: for %s, use %s", format, path, WRITERS[extension])
  elseif UNWRITTEN[extension] then
    arguments.refuse(name, "this writes a .%s file, and %s names another format: end the name in .%s", format, path,
      format)
  end
end
