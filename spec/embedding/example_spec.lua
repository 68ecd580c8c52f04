local host = require "spec.embedding.host"
local process = require "spec.support.process"

describe("examples/embed #compiled", function()
  -- Runs one frame after writing each script, in one process. Returns what each frame printed.
  local function frames_of(scripts)
    local parts = ("box.c sandbox.c script.c show.c"):gsub("%S+", "examples/embed/%0")
    local program = host.build("examples/embed/particles.c", parts .. " -l:libOpenCL.so.1")
    local steps = {}
    for i, script in ipairs(scripts) do steps[i] = "frame " .. process.quote(script) end
    local succeeded, output = process.run(([[
      folder=$(mktemp -d) && trap 'rm -r "$folder"' EXIT && cd "$folder" && mkfifo printed
      frame() {
        printf %%s "$1" > rule.lua && echo
        while read -r line && echo "$line" >&2 && [ "${line#frame}" = "$line" ]; do :; done
      }
      { %s; } < printed | %s rule.lua --step > printed 2>&1
    ]]):format(table.concat(steps, "; "), program))
    assert.is_true(succeeded, output)
    local frames = {}
    for frame in output:gmatch(".-frame %d+: [^\n]*\n") do frames[#frames + 1] = frame end
    return frames
  end

  it("takes a new rule while it runs, and keeps the old one if that is broken", function()
    local file <close> = assert(io.open("examples/embed/rule.lua"))
    local drift = "return function(x, y, vx, vy) return x + 0.01, y, vx, vy end"
    local broken = {
      { "return function(", "rule:1: " },
      { "while true do end", "runs for too long" },
      { drift .. (" "):rep(1 << 16) .. "+", "script is too long" },
      { "return 1", "must return a function" },
      { "return function(x) return x + 1, x end", "result" },
      { "return function(x, y, vx, vy) return io.read(), y, vx, vy end", "global 'io'" },
      { "return function(x, y, vx, vy) while x > 0.6 do y = y + 1 end return 0, y, vx, vy end", "steps" },
    }
    local scripts = { file:read "a", drift }
    for i, case in ipairs(broken) do scripts[2 + i] = case[1] end
    local frames = frames_of(scripts)
    assert.equal("frame 1: centre 0.5000 0.4994\n", frames[1])
    assert.equal("frame 2: centre 0.5100 0.4994\n", frames[2])
    for i, case in ipairs(broken) do
      assert.matches("^keeping the old rule: [^\n]*" .. case[2], frames[2 + i])
      assert.matches(("frame %d: centre %.4f 0.4994\n$"):format(2 + i, 0.51 + 0.01 * i), frames[2 + i])
    end
  end)
end)
