-- Comparisons and sample data shared by the specs. Expected values come from the interpreter.
local gpu = require "gpu"
local check = {}

check.sizes = { 1, 2, 31, 33, 255, 256, 257, 4097, 100003 }

check.integers = {
  0, 1, -1, 2, -2, 3, -7, 31, 32, 63, 64, 65, -63, -64, 255, (1 << 31) - 1, 1 << 31, -(1 << 31), 1 << 32,
  1 << 53, (1 << 53) + 1, -(1 << 53) - 1, math.maxinteger - 1, math.maxinteger, math.mininteger + 1, math.mininteger,
}

check.floats = {
  0.0, -0.0, 0.1, 0.5, -0.5, 1.0, -1.0, 2.5, 3.0, -5.5, 64.0, 0x1p31, 0x1p52 - 0.5, 0x1p53, 0x1p53 + 2, 0x1p63 - 1024,
  0x1p63, -0x1p63, -0x1p63 - 2048, 1e308, -1e308, 0x1p-1022, 5e-324, -5e-324, math.huge, -math.huge, 0 / 0,
}

function check.sequence(n, f)
  local t = {}
  for i = 1, n do t[i] = f(i) end
  return t
end

-- Every pair of values, as two sequences.
function check.pairs_of(xs, ys)
  local a, b = {}, {}
  for _, x in ipairs(xs) do
    for _, y in ipairs(ys) do a[#a + 1], b[#b + 1] = x, y end
  end
  return a, b
end

-- x rounded to single precision.
function check.f32(x) return (string.unpack("f", string.pack("f", x))) end

-- Runs `source` as a chunk named "user", away from busted's globals (whose `assert` is not Lua's).
function check.load(source, ...) return assert(load(source, "=user"))(...) end

-- A value as text that tells 1 from 1.0, 0.0 from -0.0, and neighbouring floats apart.
function check.show(value)
  if math.type(value) ~= "float" then return tostring(value) end
  return (("%.17g"):format(value):gsub("^%-?%d+$", "%0.0"))
end

local function equal(want, got)
  if math.type(want) == "float" and want == 0 and got == 0 then return 1 / want == 1 / got end
  return want == got or (want ~= want and got ~= got)
end

-- The same type and the same bits, except that all NaNs are alike.
function check.is_identical(want, got) return math.type(want) == math.type(got) and equal(want, got) end

local function compare(want, got, matches, path)
  if type(want) == "table" and type(got) == "table" then
    for key, value in pairs(want) do compare(value, got[key], matches, path .. "[" .. tostring(key) .. "]") end
    for key, value in pairs(got) do
      if want[key] == nil then compare(nil, value, matches, path .. "[" .. tostring(key) .. "]") end
    end
  elseif not matches(want, got) then
    error(("%s: expected %s, got %s"):format(path, check.show(want), check.show(got)), 0)
  end
end

-- Two values or nested tables are identical throughout.
function check.identical(want, got) compare(want, got, check.is_identical, "value") end

-- A comparison to a relative tolerance, which goes no finer below the normal floats.
function check.within(tolerance)
  return function(want, got)
    if equal(want, got) then return true end
    if math.type(want) ~= "float" or type(got) ~= "number" or math.abs(want) == math.huge then return false end
    return math.abs(got - want) <= tolerance * math.max(math.abs(want), 0x1p-1022)
  end
end

-- Two numbers or nested tables agree to a relative tolerance.
function check.close(want, got, tolerance) compare(want, got, check.within(tolerance), "value") end

-- The elements at position i of each of the sequences.
function check.arguments_at(inputs, i)
  local arguments = check.sequence(#inputs, function(k) return inputs[k][i] end)
  return table.unpack(arguments)
end

-- gpu.map(inputs..., f, options).
function check.map(inputs, f, options)
  local call = { table.unpack(inputs) }
  call[#inputs + 1], call[#inputs + 2] = f, options
  return gpu.map(table.unpack(call))
end

-- A function that maps what the chunk `source` returns over `input`, and reads the result.
function check.mapping(source, input, options)
  return function() return gpu.map(input, check.load(source), options):totable() end
end

-- Each array of `results` matches, element by element, that result of reference(inputs[1][i], ...).
function check.results(results, reference, inputs, matches)
  assert(#inputs[1] > 0 and #results > 0, "there is nothing to compare")
  local columns = check.sequence(#results, function(r) return results[r]:totable() end)
  for r, column in ipairs(columns) do
    assert(#column == #inputs[1], ("result %d has %d elements, not %d"):format(r, #column, #inputs[1]))
  end
  for i = 1, #inputs[1] do
    local want = table.pack(reference(check.arguments_at(inputs, i)))
    assert(want.n == #results, ("Lua gives %d results, got %d"):format(want.n, #results))
    for r, column in ipairs(columns) do
      if not matches(want[r], column[i], results[r].dtype) then
        local arguments = check.sequence(#inputs, function(k) return check.show(inputs[k][i]) end)
        error(("element %d (%s), result %d: Lua gives %s, got %s"):format(
          i, table.concat(arguments, ", "), r, check.show(want[r]), check.show(column[i])), 0)
      end
    end
  end
end

local function compare_map(matches, f, ...) check.results({ check.map({ ... }, f) }, f, { ... }, matches) end

-- gpu.map(inputs..., f) gives the values that f gives in the interpreter; an integer may come out as a float.
function check.as_lua(f, ...) compare_map(equal, f, ...) end

-- As as_lua, and every result has the math.type that it has in the interpreter.
function check.strictly_as_lua(f, ...) compare_map(check.is_identical, f, ...) end

-- As as_lua, to a relative tolerance.
function check.nearly_as_lua(tolerance, f, ...) compare_map(check.within(tolerance), f, ...) end

-- Any level-1 value as a kind, an integer and a float: three results that arrays hold exactly.
function check.parts(value)
  if value == nil then return 0, 0, 0.0 end
  if type(value) == "boolean" then return value and 4 or 3, 0, 0.0 end
  if math.type(value) == "integer" then return 1, value | 0, 0.0 end
  return 2, 0, value * 1.0
end

-- The first result of f has the type and the bits that it has in the interpreter, even if they vary by element.
function check.parts_as_lua(f, ...)
  local parts = check.parts
  check.strictly_as_lua(function(a, b, c) return parts((f(a, b, c))) end, ...)
end

-- Splits parallel sequences into the positions where f returns in the interpreter and those where it raises.
function check.split_by_fault(f, inputs)
  local function columns() return check.sequence(#inputs, function() return {} end) end
  local sound, faulting = columns(), columns()
  for i = 1, #inputs[1] do
    local side = pcall(f, check.arguments_at(inputs, i)) and sound or faulting
    for k, input in ipairs(inputs) do table.insert(side[k], input[i]) end
  end
  return sound, faulting
end

-- fn raises a message that holds each of the given pieces of text. Returns the message.
function check.raises(fn, ...)
  local ok, message = pcall(fn)
  if ok then error("no error was raised", 2) end
  for _, piece in ipairs { ... } do
    if not tostring(message):find(piece, 1, true) then error(("%q lacks %q"):format(tostring(message), piece), 2) end
  end
  return message
end

-- An error message without its position, or the name of the variable at fault.
function check.wording(message)
  message = message:gsub("^[^:]+:%d+: ", "")
  for _, kind in ipairs { "local", "upvalue", "global", "field", "constant" } do
    message = message:gsub(" %(" .. kind .. " '[^']*'%)", "")
  end
  return message
end

-- Mapping f over `inputs` raises the interpreter's words for that element, at that line of the chunk "user".
function check.faults_as_lua(f, inputs, line, element)
  local expected = check.raises(function() f(check.arguments_at(inputs, element)) end)
  -- The lua device has only the interpreter's word for the line, and a few errors of math.min give none.
  local is_placed = gpu.device().id ~= "lua" or not expected:find("^attempt to compare")
  local message = check.raises(function() check.map(inputs, f):totable() end,
    is_placed and ("user:%d: "):format(line) or "user:")
  check.identical(("%s (element %d)"):format(check.wording(expected), element), check.wording(message))
end

-- How far a counter of gpu.stats() moves while fn runs.
function check.counted(counter, fn)
  gpu.sync()
  local before = gpu.stats()[counter]
  fn()
  gpu.sync()
  return gpu.stats()[counter] - before
end

-- A test of what the host decides, which runs on the lua device and so builds nothing.
function check.without_builds(test)
  return function()
    local previous = gpu.device()
    local _ <close> = setmetatable({}, { __close = function() gpu.use(previous) end })
    gpu.use "lua"
    test()
  end
end

return check
