-- Writes PNG files of any kind, uncompressed and without libpng.
local png = { GREY = 0, RGB = 2, PALETTE = 3, GREY_ALPHA = 4, RGBA = 6 }

-- The first column and row of each pass, and their steps.
local ADAM7 = {
  { 1, 1, 8, 8 }, { 5, 1, 8, 8 }, { 1, 5, 4, 8 }, { 3, 1, 4, 4 }, { 1, 3, 2, 4 }, { 2, 1, 2, 2 }, { 1, 2, 1, 2 },
}

function png.chunk(name, data)
  local text, crc = name .. data, 0xFFFFFFFF
  for i = 1, #text do
    crc = crc ~ text:byte(i)
    for _ = 1, 8 do crc = crc >> 1 ~ (crc & 1) * 0xEDB88320 end
  end
  return (">I4"):pack(#data) .. text .. (">I4"):pack(crc ~ 0xFFFFFFFF)
end

local function stored(data)
  local low, high = 1, 0
  for i = 1, #data do
    low = (low + data:byte(i)) % 65521
    high = (high + low) % 65521
  end
  return "\x78\1\1" .. ("<I2I2"):pack(#data, #data ~ 0xFFFF) .. data .. (">I2I2"):pack(high, low)
end

local function scanline(row, first, step, depth)
  local bytes, bits, count = { "\0" }, 0, 0
  for x = first, #row, step do
    for _, sample in ipairs(row[x]) do
      bits, count = bits << depth | sample, count + depth
      if count >= 8 then bytes[#bytes + 1], bits, count = (">I" .. count // 8):pack(bits), 0, 0 end
    end
  end
  return table.concat(bytes) .. (count > 0 and string.char(bits << 8 - count) or "")
end

-- rows[y][x] is a list of samples. `format` has `kind`, `depth`, and perhaps `interlaced`, `chunks` to put before
-- the pixels, and a `width` and a `height` to claim.
function png.encode(rows, format)
  local lines = {}
  for _, pass in ipairs(format.interlaced and ADAM7 or { { 1, 1, 1, 1 } }) do
    for y = pass[2], pass[1] <= #rows[1] and #rows or 0, pass[4] do
      lines[#lines + 1] = scanline(rows[y], pass[1], pass[3], format.depth)
    end
  end
  local header = (">I4I4BBxxB"):pack(format.width or #rows[1], format.height or #rows, format.depth, format.kind,
    format.interlaced and 1 or 0)
  return "\x89PNG\r\n\26\n" .. png.chunk("IHDR", header) .. (format.chunks or "")
    .. png.chunk("IDAT", stored(table.concat(lines))) .. png.chunk("IEND", "")
end

return png
