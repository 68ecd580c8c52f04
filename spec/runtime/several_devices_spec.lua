-- PoCL gives two devices when asked, so these run in a child, on any machine that has it.
local child = require "spec.runtime.child"

local PREAMBLE = [[
  local cpus = {}
  for _, device in ipairs(gpu.devices()) do
    cpus[#cpus + 1] = device.backend == "opencl" and device.kind == "cpu" and device or nil
  end
  local here, there = cpus[1], cpus[2]
  if not there then return print("alone") end
  gpu.use(here)
  local function show(array) return (array.device == here and "here " or "there ") .. table.concat(array, ",") end
  local function failure(...) return (select(2, pcall(...)):gsub(here.id, "here"):gsub(there.id, "there")) end
]]

local function on_two_devices(name, code, expected)
  it(name, function()
    local output = child.run(PREAMBLE .. code, { POCL_DEVICES = "pthread pthread" })
    if output == "alone" then return pending("there are not two OpenCL CPU devices") end
    assert.matches(expected, output)
  end)
end

describe("with two devices #compiled", function()
  on_two_devices("an operation runs where its arrays are, and `to`, `assign` and `concat` move them", [[
    local a = gpu.array { 1, 2 }
    gpu.use(there)
    local b, records = gpu.array { 10, 20 }, gpu.array({ { name = "x" }, { name = "y" } }):to(here)
    print(show(a + { 5, 5 }), show(a:to(there) + b), show(b:slice(2):to(here)), show(records:field "name"))
    print(show(gpu.generate(2, function(i) return a[i] end)), show(gpu.concat(b, a)), show(a:assign(b)))
  ]], "^here 6,7\tthere 11,22\there 20\there x,y\nhere 1,2\tthere 10,20,1,2\there 10,20$")

  on_two_devices("arrays that meet are refused, with the remedy", [[
    local a, b = gpu.array { 1, 2 }, gpu.array({ 1, 2 }):to(there)
    for name, meet in pairs {
      operator = function() return a + b end,
      capture = function() return a:map(function(x) return b[x] end) end,
      each = function() gpu.each(2, function(i) a[i] = b[i] end) end,
      dot = function() return a:dot(b) end,
      zip = function() return gpu.zip(a, b) end,
    } do
      local ran, message = pcall(meet)
      assert(not ran and message:find("cannot be used together: move one with its method 'to'"), name)
    end
    print(show(a), show(b))
  ]], "^here 1,2\tthere 1,2$")

  on_two_devices("a stream makes its own the current one, and waits for the other's events", [[
    local near, far = gpu.stream(), gpu.stream(there)
    local a = far:run(function() return gpu.range(3) end)
    local event, pinned = far:record(), gpu.pinned(3, "i64")
    near:wait(event):run(pinned.assign, pinned, a)
    print(show(a), show(pinned), show(gpu.array { 1 }), event:done(), far.device == there)
    print(show(far:run(a.assign, a, pinned:assign { 7, 8, 9 })), failure(event.since, event, near:record()))
    local report = gpu.profile(function() return a + a, a:to(here) end)
    print(tostring(report):find("map on " .. there.id, 1, true) ~= nil)
  ]], "^there 1,2,3\there 1,2,3\there 1\ttrue\ttrue\nthere 7,8,9\t.*on there and here share no clock.*\ntrue$")

  on_two_devices("a fault goes with the array that is moved", [[
    local zero = 0
    local faulty = gpu.stream():run(gpu.map, { 1 }, function(x) return x // zero end)
    print(failure(faulty.to, faulty, there))
    gpu.sync()
  ]], "divide by zero %(element 1%)$")
end)
