-- Gives the compiler every function that some installed modules lead to, with several kinds of argument. Only one
-- that compiles, and so can do no I/O, is also run in the interpreter and compared. From the project's root:
--   lua5.4 spec/support/fuzz_modules.lua pl.tablex pl.List ...
require "spec.support.helper"
local gpu = require "gpu"
local check = require "spec.support.check"

local INPUTS, STEPS = { 1, 2, 3 }, 10000

local CALLS = {
  numbers = function(f) return function(n) return (f(n, 2, 0.5)) end end,
  lists = function(f) return function(n) return (f({ 3, n, 2.5 }, { n, 1, 4 }, 2)) end end,
  index = function(f) return function(n) return (f({ 3, n, 1, 7 }, n, 3)) end end,
  callback = function(f) return function(n) return (f({ 3, n, 1 }, function(a) return a % 2 == n % 2 end)) end end,
  nested = function(f) return function(n) return (f({ { 1, n }, { 3, 4 } }, { { 1, 2 }, { n, 4 } })) end end,
  text = function(f) return function(n) return (f("some text", n)) end end,
}

local function collect(value, seen, functions)
  if seen[value] or (type(value) ~= "table" and type(value) ~= "function") then return end
  seen[value] = true
  if type(value) == "table" then
    for _, field in next, value do collect(field, seen, functions) end
  elseif debug.getinfo(value, "S").what ~= "C" then
    functions[#functions + 1] = value
    for i = 1, debug.getinfo(value, "u").nups do collect(select(2, debug.getupvalue(value, i)), seen, functions) end
  end
end

-- "agreed", "refused", or else what went wrong.
local function judge(f)
  local ran, got = pcall(function() return gpu.map(INPUTS, f, { steps = STEPS }):totable() end)
  if not ran and got:find("internal error", 1, true) then return got end
  for _, reason in ipairs { "cannot compile", "'steps'", "'depth'", "attempt to return a nil value" } do
    if not ran and got:find(reason, 1, true) then return "refused" end
  end
  local sound, want = pcall(check.sequence, #INPUTS, function(i) return f(INPUTS[i]) end)
  if sound ~= ran then return ran and "only Lua raises: " .. tostring(want) or got end
  return ran and select(2, pcall(check.close, want, got, 0)) or "agreed"
end

local functions, seen, counts = {}, { [_G] = true, [package.loaded] = true }, { agreed = 0, refused = 0, failed = 0 }
for _, name in ipairs(arg) do collect(require(name), seen, functions) end
for _, f in ipairs(functions) do
  local info = debug.getinfo(f, "S")
  for kind, call in pairs(CALLS) do
    local verdict = judge(call(f))
    if not counts[verdict] then print(("%s:%d with %s: %s"):format(info.short_src, info.linedefined, kind, verdict)) end
    verdict = counts[verdict] and verdict or "failed"
    counts[verdict] = counts[verdict] + 1
  end
end
print(("%d agreed, %d refused, %d failed"):format(counts.agreed, counts.refused, counts.failed))
os.exit(counts.failed == 0, true)
