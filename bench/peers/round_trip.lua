-- Times the list round trip as a plain Lua loop, at the size used on a CPU.
local values = {}
for i = 1, 10000000 // 16 do values[i] = i * 1e-7 end

local function doubled()
  local result = {}
  for i = 1, #values do result[i] = values[i] * 2 end
  return result
end

for _ = 1, 21 do
  local start = os.clock()
  doubled()
  print("lua", "list round trip", "ms", (os.clock() - start) * 1e3)
end
