-- NumPy's names for the types of elements, and its two kinds of fixed-width text.
local utf8 = require "utf8"

local types = {}

--- The mark of this machine's byte order.
types.NATIVE = string.pack("=I2", 1) == "\1\0" and "<" or ">"

types.code_of = {
  f64 = "f8", f32 = "f4", i64 = "i8", i32 = "i4", i16 = "i2", i8 = "i1", u32 = "u4", u16 = "u2", u8 = "u1", bool = "b1",
}

---@type table<string, gpu.Dtype>
types.dtype_of = { ["?"] = "bool" }
for dtype, code in pairs(types.code_of) do
  types.dtype_of[code] = dtype
end

--- Those that no array can hold, by code or by its letter: NumPy's name, and what to do.
types.lacking = {
  f2 = { "float16", "convert it with astype('float32')" },
  f12 = { "float96", "convert it with astype('float64')" },
  f16 = { "float128", "convert it with astype('float64')" },
  u8 = { "uint64", "convert it with astype('int64')" },
  c8 = { "complex64", "save its real and imag apart" },
  c16 = { "complex128", "save its real and imag apart" },
  c = { "complex", "save its real and imag apart" },
  M = { "datetime64", "convert it with astype('int64')" },
  m = { "timedelta64", "convert it with astype('int64')" },
  O = { "object", "convert it to numbers or to str with astype, so that it is not saved as a pickle" },
  V = { "void", "convert it with view('uint8')" },
}

--- The string that a field of type S holds; or of type U, in UTF-8, given its byte order.
---@param bytes string
---@param order? string
---@return string? # nil if it is not Unicode
function types.decode_text(bytes, order)
  if order then
    local characters = {}
    for i = 1, #bytes // 4 do
      local code = string.unpack(order .. "I4", bytes, 4 * i - 3)
      if code > 0x10FFFF then
        return nil
      end
      characters[i] = utf8.char(code)
    end
    bytes = table.concat(characters)
  end
  return string.match(bytes, "^.*[^\0]") or ""
end

--- UTF-8 as a field of type U holds it, less the padding.
---@param text string
---@return string
function types.to_utf32(text)
  local characters = {}
  for _, code in utf8.codes(text) do
    characters[#characters + 1] = string.pack("=I4", code)
  end
  return table.concat(characters)
end

return types
