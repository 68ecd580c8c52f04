-- The specs of gpu.mpi. They start Open MPI's jobs, in the environment that tools/test-mpi sets.
local process = require "spec.support.process"

local GROUPS = "elementwise reductions sequences stencils values"
local SECONDS = 150 -- after which a job has hung

local TRANSPORTS = { ["shared memory"] = "vader", TCP = "tcp" }
local INTERPRETER, POCL = "LUAGPU_DEVICE=lua", "LUAGPU_DEVICE=opencl:cpu LUAGPU_CACHE=off"
local OCLGRIND = "OCL_ICD_VENDORS=/usr/lib/oclgrind/liboclgrind-rt-icd.so OCLGRIND_BUILD_OPTIONS=-cl-opt-disable "
  .. "LUAGPU_DEVICE=opencl LUAGPU_CACHE=off LUAGPU_SPEC_SCHEDULE=gpu"

-- Without `ranks` there is no mpirun. Returns the exit status, and all that was printed.
local function run(job, command)
  local launcher = job.ranks and "mpirun -np " .. job.ranks or ""
  local _, output = process.run(("%s OMPI_MCA_btl=self,%s timeout --kill-after=5 %d %s %s </dev/null; echo $?"):format(
    job.device or INTERPRETER, job.transport or "vader", job.seconds or SECONDS, launcher, command))
  return tonumber(output:match "(%d+)\n$"), (output:gsub("%d+\n$", ""))
end

local function succeeds(job, command)
  local status, output = run(job, command)
  assert(status == 0, output)
  return output
end

local function passes_on_every_rank(job, script)
  local output = succeeds(job, "lua5.4 " .. script)
  for rank = 0, (job.ranks or 1) - 1 do
    assert.matches(("rank %d of %d: [1-9]"):format(rank, job.ranks or 1), output)
  end
end

local function lua(script)
  return "lua5.4 -e " .. process.quote("local cluster = require 'gpu.mpi' " .. script)
end

local function scratch_folder()
  local _, folder = process.run "mktemp -d"
  return folder:match "[^\n]*"
end

describe("split arrays", function()
  for ranks = 1, 3 do
    for name, transport in pairs(TRANSPORTS) do
      it(("give one device's results, and share their errors, at %d ranks over %s"):format(ranks, name), function()
        passes_on_every_rank({ ranks = ranks, transport = transport }, "spec/mpi/compare.lua " .. GROUPS)
        passes_on_every_rank({ ranks = ranks, transport = transport }, "spec/mpi/ranks.lua")
      end)
    end
  end

  it("have one rank without mpirun", function()
    passes_on_every_rank({}, "spec/mpi/compare.lua elementwise")
    passes_on_every_rank({}, "spec/mpi/ranks.lua")
  end)

  it("are compiled for a CPU", function()
    passes_on_every_rank({ ranks = 2, device = POCL }, "spec/mpi/compare.lua --only=pocl " .. GROUPS)
  end)

  it("are compiled with the schedules of a GPU", function()
    passes_on_every_rank({ ranks = 3, device = OCLGRIND }, "spec/mpi/compare.lua --only=oclgrind " .. GROUPS)
    passes_on_every_rank({ ranks = 2, device = OCLGRIND }, "spec/mpi/ranks.lua")
  end)

  it("read a halo in CUDA text that nvcc compiles", function()
    if not process.run "command -v nvcc" then return pending "nvcc is not installed" end
    local path = os.tmpname()
    finally(function() os.remove(path) end)
    local text = succeeds({ ranks = 2, device = OCLGRIND }, lua [[
      local grid = cluster.random({ 40, 50 }):stencil(function(n, i) return n(-1, 1) + n(2) // i + math.random() end,
        { edge = "mirror", index = true })
      io.write(cluster.rank == 1 and grid:part():source "cuda" or "")]])
    assert.matches("__global__", text)
    assert(assert(io.open(path, "w")):write(text)):close()
    assert(process.run("nvcc -x cu -cubin -arch=sm_90 -o /dev/null " .. process.quote(path)))
  end)

  for name, transport in pairs(TRANSPORTS) do
    it("send a message past 2^31 bytes over " .. name .. " #huge", function()
      passes_on_every_rank({ ranks = 2, device = POCL, transport = transport, seconds = 600 }, "spec/mpi/huge.lua")
    end)
  end
end)

describe("a rank's device", function()
  local function devices(environment)
    local output = succeeds({ ranks = 3, device = "POCL_DEVICES='pthread pthread' " .. environment },
      lua "print(('%d has %s'):format(cluster.rank, require('gpu').device().id))")
    return { output:match "0 has (%S+)", output:match "1 has (%S+)", (output:match "2 has (%S+)") }
  end

  it("is the next of its machine's", function()
    local taken = devices(POCL)
    assert.are_not.equal(taken[1], taken[2])
    assert.equal(taken[1], taken[3])
  end)

  it("is the one that LUAGPU_DEVICE names", function()
    assert.same({ "opencl:1", "opencl:1", "opencl:1" }, devices "LUAGPU_DEVICE=opencl:1")
  end)
end)

describe("a job", function()
  local SUMS = " while true do cluster.random(10):sum() end"

  it("ends when a script dies on one rank, and the others name it", function()
    local status, output = run({ ranks = 3 }, lua("if cluster.rank == 1 then error 'boom' end" .. SUMS))
    assert.equal(1, status)
    assert.matches("boom", output)
    assert.matches(":1: gpu.mpi: the script has ended on rank 1", output)
  end)

  it("ends with the status of a rank that exits while the others never call the module", function()
    assert.equal(7, (run({ ranks = 2 }, lua "if cluster.rank == 0 then os.exit(7) end while true do end")))
  end)

  it("fails if a rank leaves early, even with success", function()
    assert.equal(1, (run({ ranks = 2, transport = "tcp" }, lua("if cluster.rank == 1 then os.exit(0) end" .. SUMS))))
  end)

  it("succeeds however its ranks end, once they have done the same", function()
    assert.equal("", succeeds({ ranks = 3 },
      lua "cluster.random(10):sum() if cluster.rank > 0 then os.exit(true, cluster.rank == 1) end"))
  end)

  it("belongs to a host that has started MPI", function()
    local folder = scratch_folder()
    finally(function() process.run("rm -r " .. process.quote(folder)) end)
    local host = process.quote(folder .. "/host")
    assert(process.run(("mpicc -o %s spec/mpi/host.c $(pkg-config --cflags --libs lua5.4)"):format(host)))
    assert.matches("rank 2 is done", succeeds({ ranks = 3 }, host))
  end)
end)

describe("the core", function()
  it("does not link MPI", function()
    local listed, libraries = process.run("ldd " .. process.quote(package.searchpath("gpu", package.cpath)))
    assert.is_true(listed)
    assert.is_nil(libraries:find "libmpi")
  end)

  it("comes with advice where MPI was not found", function()
    local folder = scratch_folder()
    finally(function() process.run("rm -r " .. process.quote(folder)) end)
    assert(process.run(("cmake -S . -B %s -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON && cmake --build %s --target luagpu_mpi")
      :format(process.quote(folder), process.quote(folder))))
    local _, output = process.run(("LUA_CPATH_5_4=%s %s"):format(process.quote(folder .. "/?.so"), lua ""))
    assert.matches("libopenmpi%-dev", output)
  end)
end)

describe("examples/mpi", function()
  local function output_at_any_size(command)
    local alone = succeeds({}, command)
    for ranks = 2, 3 do
      assert.equal(alone, succeeds({ ranks = ranks }, command))
    end
    return alone
  end

  it("has a plate that keeps its heat as it cools", function()
    local output = output_at_any_size "lua5.4 examples/mpi/heat.lua 20 10"
    local mean, later_mean, peak = output:match "mean (%S+), peak 100.*mean (%S+), peak (%S+),"
    assert.equal(mean, later_mean)
    assert.is_true(tonumber(peak) < 100)
  end)

  it("has an option whose price is near the known one", function()
    local output = output_at_any_size "lua5.4 examples/mpi/monte_carlo.lua 1000"
    local price, deviation = output:match "price: (%S+) %+%- (%S+)"
    assert.near(6.16, tonumber(price), 3 * tonumber(deviation))
  end)
end)
