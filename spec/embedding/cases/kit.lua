-- What the cases share. They keep to a few functions, since each costs a build.
local cases = {}

local function adder(backends)
  return function(name, run)
    local case = { name = name, run = run }
    for _, backend in ipairs(backends) do case[backend] = true end
    cases[#cases + 1] = case
  end
end

local anywhere, on_opencl, on_cuda = adder { "cuda", "opencl", "lua" }, adder { "opencl" }, adder { "cuda" }
local on_device = adder { "cuda", "opencl" }

local READ_ONLY, NO_WAIT = 1, 2
local CPU, DEVICE_TYPES = 1, { cuda = 2, opencl = 4, lua = 1 }

local function pack(list) return string.pack(("i4"):rep(#list), table.unpack(list)) end

local function text(value)
  if type(value) == "string" then
    value = { string.unpack(("i4"):rep(#value // 4), value) }
    value[#value] = nil
  end
  return type(value) == "number" and tostring(value) or table.concat(value, " ")
end

-- `got` is a number, an array, a list, or the bytes of i32s.
local function expect(want, got)
  if tostring(want) ~= text(got) then error(("expected %s, got %s"):format(want, text(got)), 2) end
end

local function refused(pattern, result, message)
  if result or not tostring(message):find(pattern) then
    error(("expected a refusal with '%s', got %s"):format(pattern, message), 2)
  end
end

local function plus(a, n) return a:map(function(x) return x + n end, "i32") end

-- It has no range check, so nothing waits for a fault.
local function add_in_place(gpu, a, n) gpu.each(#a, function(i) a[i] = gpu.i32(a[i] + n) end) end

local function flipped(a) return a:map(function(x) return ~x end, "i32") end

-- Adopts, and wraps a new buffer of these elements.
local function wrapped(host, list, flags)
  assert(host.adopt())
  local memory = host.buffer(4 * #list)
  host.poke(memory, 0, pack(list))
  local array, wrapping = assert(host.wrap(memory, 0, "i32", { #list }, flags))
  return array, memory, wrapping
end

return {
  cases = cases, anywhere = anywhere, on_device = on_device, on_opencl = on_opencl, on_cuda = on_cuda,
  READ_ONLY = READ_ONLY, NO_WAIT = NO_WAIT, CPU = CPU, DEVICE_TYPES = DEVICE_TYPES, pack = pack, text = text,
  expect = expect, refused = refused, plus = plus, add_in_place = add_in_place, flipped = flipped, wrapped = wrapped,
}
