---@meta gpu.image

--- PNG files, as `u8` arrays of height x width [x channels].
---@class gpu.image
local image = {}

---@class gpu.ImageOptions
---@field channels? integer Converts it to grey (1), grey and alpha (2), RGB (3) or RGBA (4).

--- Reads a PNG file.
---@param path string
---@param options? gpu.ImageOptions
---@return gpu.Array
function image.load(path, options) end

--- Writes a PNG file, from a `u8` array of height x width, or of height x width x 1 to 4 channels.
---@param a gpu.Data
---@param path string
function image.save(a, path) end

return image
