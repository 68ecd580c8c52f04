local gpu = require "gpu"
local child = require "spec.runtime.child"
local process = require "spec.support.process"

describe("coroutines", function()
  it("may open the module and make its first arrays, and then be collected", function()
    local code = [[
      local pending, stream = coroutine.wrap(function()
        local gpu = require "gpu"
        return gpu.range(300):eval() + 1, gpu.stream()
      end)()
      collectgarbage()
      collectgarbage()
      print(stream:run(pending.sum, pending))
    ]]
    assert.equal("45450", child.shell(process.lua() .. " -e " .. process.quote(code)))
  end)

  it("may take turns, fail, and be dropped in the midst of a stream or a profile", function()
    local function task(step)
      local array = gpu.range(300):eval()
      for round = 1, 4 do
        local pending = array + step
        local function pause() coroutine.yield() end
        if round % 2 == 0 then gpu.stream():run(pause) else gpu.profile(pause) end
        if step == 2 and round == 2 then pending:slice(301, 302) end
        array = pending:eval()
      end
      return array:sum()
    end
    local tasks, results = {}, {}
    for step = 1, 6 do tasks[step] = coroutine.create(task) end
    for turn = 1, 5 do
      if turn == 2 then tasks[3] = nil elseif turn == 3 then tasks[4] = assert(coroutine.close(tasks[4])) and nil end
      collectgarbage()
      for step, thread in pairs(tasks) do
        if coroutine.status(thread) == "suspended" then results[step] = select(2, coroutine.resume(thread, step)) end
      end
    end
    assert.matches("out of range", results[2])
    assert.same({ 45150 + 1200, 45150 + 6000, 45150 + 7200 }, { results[1], results[5], results[6] })
  end)
end)
