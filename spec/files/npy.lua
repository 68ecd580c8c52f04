-- Writes .npy files from their parts, and damages them.
local npy = {}

function npy.file(dictionary, data, version)
  local length = version and version > 1 and "<I4" or "<I2"
  return "\x93NUMPY" .. string.char(version or 1, 0) .. length:pack(#dictionary + 1)
    .. dictionary .. "\n" .. (data or "")
end

-- `descr` and `shape` are Python's text.
function npy.of(descr, shape, data, is_fortran)
  return npy.file(("{'descr': %s, 'fortran_order': %s, 'shape': %s, }"):format(descr, is_fortran and "True" or "False",
    shape), data)
end

function npy.pack(format, values) return (format:sub(1, 1) .. format:sub(2):rep(#values)):pack(table.unpack(values)) end

local SOUND = {
  "{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }",
  '{"shape":(3L,2L,2L),"fortran_order":True,"descr":">i2"}',
  "{'descr': '<U2', 'fortran_order': False, 'shape': (), }",
  "{'descr': [(('t', u'a\\xe9'), '|b1'), ('', '|V3'), ('b', [('c', '|S2', (2,))], (1, 2))], 'fortran_order': True, "
  .. "'shape': (2, 2), }",
}
local PIECES = {
  "(", ")", "[", "]", "{", "}", ",", ":", "'", '"', "\\", "\\u", "\\U0011", " ", "\n", "\0", "\xFF", "é", "%", "L",
  "-", "0", "1", "7", "4294967296", "9223372036854775807", ("9"):rep(400), "True", "None", "()", "[]", "''",
  "'shape'", "'descr'", "'|O'", "'<U0'", "'|V0'", "'>f4'", "('x', '|u1'), ", ", (0,)",
  ", (3, 3)", "S", "U", "V",
}

-- A file with a few random changes to its dictionary, and perhaps to any byte or to its length.
function npy.mutant()
  local text = SOUND[math.random(#SOUND)]
  for _ = 1, math.random(0, 3) do
    local at, other = math.random(#text + 1), math.random(#text + 1)
    local piece = ({ "", PIECES[math.random(#PIECES)], text:sub(other, other + math.random(20)) })[math.random(3)]
    text = text:sub(1, at - 1) .. piece .. text:sub(at + math.random(0, 2))
  end
  local bytes = npy.file(text, ("\1\0\0\0"):rep(24), math.random(3))
  local at, damage = math.random(#bytes), math.random(8)
  return damage == 1 and bytes:sub(1, at)
    or damage == 2 and bytes:sub(1, at - 1) .. string.char(math.random(0, 255)) .. bytes:sub(at + 1) or bytes
end

return npy
