-- Keeps a save from writing a file whose name promises another format.
local arguments = require "gpu.arguments"

local WRITERS = { npy = "gpu.save", png = 'require("gpu.image").save' }
local UNWRITTEN = {
  bmp = true, csv = true, gif = true, gz = true, jpeg = true, jpg = true, json = true, npz = true, pgm = true,
  ppm = true, tif = true, tiff = true, tsv = true, txt = true, webp = true,
}

---@param name string of the operation
---@param path any
---@param format "npy"|"png" what the operation writes
return function(name, path, format)
  local extension = string.lower(type(path) == "string" and string.match(path, "%.(%a+)$") or format)
  if extension ~= format and WRITERS[extension] then
    arguments.refuse(name, "this writes a .%s file: for %s, use %s", format, path, WRITERS[extension])
  elseif UNWRITTEN[extension] then
    arguments.refuse(name, "this writes a .%s file, and %s names another format: end the name in .%s", format, path,
      format)
  end
end
