local gpu = require "gpu"
local check = require "spec.support.check"
local advice = assert(loadfile("lua/gpu/profile/advice.lua"))()

local function find(rows, name)
  for _, row in ipairs(rows) do
    if row.name == name then return row end
  end
  error("no row is named " .. name, 2)
end

local WORK = [[
local gpu, input = ...
local halves = input:map(function(x)
  return x * 0.5
end)
halves:eval()
for _ = 1, 3 do (input * input + input):eval() end
return halves:sum(), halves:totable()
]]

describe("gpu.profile", function()
  it("gives each kernel and transfer its line, calls and bytes #compiled", function()
    local input = gpu.array { 2.0, 4.0, 6.0 }
    local report, sum, halves = gpu.profile(assert(load(WORK, "=work")), gpu, input)
    assert.same({ 6, { 1, 2, 3 } }, { sum, halves })
    local map = find(report.kernels, "map")
    if os.getenv("LUAGPU_SPEC_FUSION") ~= "off" then
      local fused = find(report.kernels, "map (2 fused)")
      assert.same({ "work:2", "work:5", 1, 48, true }, { map.position, map.caller, map.calls, map.bytes, map.doubles })
      assert.same({ "work:6", 3, 144 }, { fused.position, fused.calls, fused.bytes })
      assert.matches("\nmap, f64 +work:2 from work:5 +1 +[%d.]+ +[%d.]+%% +[%d.]+\n", tostring(report))
    end
    assert.equal("work:7", find(report.kernels, "sum").position)
    assert.equal(report.stats.bytes_down, find(report.transfers, "download").bytes)
    local calls, seconds = 0, 0
    for _, row in ipairs(report.kernels) do calls, seconds = calls + row.calls, seconds + row.seconds end
    assert.equal(report.stats.launches, calls)
    check.close({ seconds, map.bytes / map.seconds }, { report.stats.seconds.kernel, map.bandwidth }, 1e-6)
  end)

  it("starts what its function returns, and sees no doubles in singles #compiled", function()
    local input = gpu.array({ 1, 2 }, "f32")
    local report = gpu.profile(function() return input * 2.5 end)
    assert.same({ 1, false }, { #report.kernels, report.kernels[1].doubles })
  end)

  it("names an explicit kernel as its caller does, and counts only the slices that it takes #compiled", function()
    local bump = gpu.kernel(function(a) a[gpu.global_id()] = a[gpu.global_id()] + 1 end)
    local counts = gpu.zeros(100, "i32"):eval()
    local report = gpu.profile(function()
      bump({ size = 10 }, counts:slice(11, 20))
      gpu.stream():run(bump, { size = 100 }, counts)
    end)
    assert.same({ 40, 400 }, { find(report.kernels, "bump").bytes, find(report.kernels, "kernel").bytes })
  end)

  it("counts more commands than it keeps events for, and nests", function()
    local inner
    local outer = gpu.profile(function()
      gpu.array { 1 }
      inner = gpu.profile(function()
        for _ = 1, 2500 do gpu.array { 1, 2 } end
      end)
    end)
    assert.same({ 1, 2500, 2 }, { #inner.transfers, inner.transfers[1].calls, #outer.transfers })
    assert.equal(8 + 2500 * 16, outer.stats.bytes_up)
  end)

  it("times kernels only while it runs, even if its function raises #compiled", function()
    local input = gpu.array { 1.0 }
    check.raises(function() gpu.profile(function() error((input * input):eval() and "stop") end) end, "stop")
    local seconds = gpu.stats().seconds.kernel
    assert.equal(1, (input * input)[1])
    assert.equal(seconds, gpu.stats().seconds.kernel)
    gpu.reset_stats()
    assert.equal(0, gpu.stats().seconds.kernel)
    check.raises(function() gpu.profile() end, "profile_spec.lua:", "profile: expected a function")
  end)

  it("saves a trace in which a file's name is only text", function()
    local report = gpu.profile(assert(load("(...).array { 1 }", '=a"b\\c\n\xC3\xA9\xFF%d')), gpu)
    local path = os.tmpname()
    finally(function() os.remove(path) end)
    report:save(path)
    local file <close> = assert(io.open(path, "rb"))
    local text = file:read("a")
    assert.equal(report:trace(), text)
    assert.matches([["name":"upload a\u0022b\u005cc\u000aé\ufffd%d:1","cat":"upload","ph":"X"]], text, 1, true)
    assert.matches('^{"displayTimeUnit":"ms","traceEvents":%b[]}\n$', text)
    check.raises(function() report:save(path .. "/inside") end, "profile_spec.lua:", "cannot write")
  end)

  it("counts the programs that one place ran #compiled", function()
    local report = gpu.profile(function()
      for _, dtype in ipairs { "i64", "f64" } do (-gpu.array({ 1 }, dtype)):eval() end
    end)
    assert.same({ 1, 2 }, { #report.kernels, report.kernels[1].variants })
    local sum = gpu.profile(gpu.sum, gpu.range(1 << 17):eval()).kernels[1]
    assert.same({ true, 1 }, { sum.calls > 1, sum.variants })
  end)
end)

describe("a profile's advice", function()
  local function said(phases, kernels, transfers)
    local seconds = setmetatable(phases, { __index = function() return 0 end })
    return table.concat(advice {
      seconds = 1, kernels = kernels or {}, transfers = transfers or {},
      stats = { builds = 5, disk_hits = 0, seconds = seconds },
    }, "\n")
  end
  local function row(seconds, doubles, variants)
    return { kind = "upload", position = "sim.lua:3", seconds = seconds, doubles = doubles, variants = variants or 1 }
  end

  it("names what took a large share", function()
    assert.matches("doubles took 80%%.*sim.lua:3.*f32", said({}, { row(0.8, true) }))
    assert.matches("^Marshalling.*60%%", said { marshal = 0.6 })
    assert.matches("^Transfers.*50%%", said({}, {}, { row(0.5) }))
    assert.matches("90%%.*Rebuilds.*sim.lua:3 ran as 5 programs", said({ build = 0.9 }, { row(0.01, false, 5) }))
    assert.matches("second run.*\nMarshalling.*50%%", said { build = 0.9, marshal = 0.05 })
  end)

  it("is silent otherwise", function()
    assert.equal("", said({ marshal = 0.1, build = 0.1 }, { row(0.7, false), row(0.1, true) }))
  end)
end)
