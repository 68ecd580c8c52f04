-- Random kernels whose threads branch, loop, fault, return and meet, and what must become of them.
local gpu = require "gpu"
local random_kernel = {}

local THREADS = 40
local BOUNDS = { "2", "k % 4", "k // 4 % 3", "flags[1] % 3", "flags[1] % 3", "me % 3" }
local CONDITIONS = {
  "k & %d ~= 0", "k & %d ~= 0", "flags[1] & %d ~= 0", "flags[1] & %d ~= 0", "me > k * %d", "(h >> 3) %% 64 > %d * k",
}

-- The text of a chunk that takes `gpu` and gives the kernel's function. `flags` is the same for all threads, which
-- the compiler cannot know.
function random_kernel.source(seed)
  local lines = { "local gpu = ...", "return function(out, k, flags)", "local me = gpu.local_id()", "local h = me" }
  local function draw(count)
    seed = seed * 6364136223846793005 + 1442695040888963407
    return (seed >> 33) % count + 1
  end
  local function add(format, ...) lines[#lines + 1] = format:format(...) end
  local function condition() return CONDITIONS[draw(#CONDITIONS)]:format(1 << draw(5) - 1) end

  local function block(depth, is_in_loop)
    for _ = 1, draw(depth > 0 and 3 or 2) + depth // 3 do
      local choice = draw(depth > 0 and 13 or 8)
      if choice <= 2 then
        add("gpu.barrier()")
      elseif choice == 3 then
        add("h = h + (gpu.group.any(h %% 97 == 0) and 5 or 1)")
      elseif choice == 4 then
        add("h = h + gpu.warp.shuffle(h, 1)")
      elseif choice == 5 then
        add("h = h * 3 + 1000 // (me + 7 * k - %d)", 100 + draw(120))
      elseif choice == 6 then
        add("if %s then out[me] = -h return end", condition())
      elseif choice <= 8 then
        add(is_in_loop and choice == 8 and "if %s then break end" or "if %s then h = h * 5 + 1 end", condition())
      elseif choice <= 11 then
        add("if %s then", condition())
        block(depth - 1, is_in_loop)
        if choice == 11 then
          add("else")
          block(depth - 1, is_in_loop)
        end
        add("end")
      else
        add(choice == 12 and "for _ = 1, %s do" or "do local n = %s repeat n = n - 1", BOUNDS[draw(#BOUNDS)])
        block(depth - 1, true)
        add(choice == 12 and "end" or "until n <= 0 end")
      end
    end
  end
  block(3, false)
  add("out[me] = h if me > %d then flags[2] = 0 end end", THREADS)
  return table.concat(lines, "\n")
end

-- Runs it with a coroutine for each thread. Returns its output, or nil if a thread faults or some wait in vain.
local function simulate(source, k, width)
  local me
  local function meet(scope, value) return coroutine.yield(scope, debug.getinfo(3, "l").currentline, value) end
  local f = load(source, "=user") {
    local_id = function() return me end,
    barrier = function() meet(THREADS) end,
    group = { any = function(b) return (select(2, meet(THREADS, b))) end },
    warp = { shuffle = function(v) return (meet(width, v)) end },
  }
  local out, threads, waits = {}, {}, {}
  local function resume(id, ...)
    me = id
    local ran, scope, line, value = coroutine.resume(threads[id], ...)
    waits[id] = { scope = scope, line = line, value = value }
    return ran
  end
  local function release(first)
    local wait = waits[first]
    if not wait.line or (first - 1) % wait.scope ~= 0 then return false, true end
    local last, any, ran = math.min(first + wait.scope - 1, THREADS), false, true
    for id = first, last do
      if waits[id].line ~= wait.line then return false, true end
      any = any or waits[id].value
    end
    for id = first, last do ran = resume(id, wait.value, any) and ran end
    return true, ran
  end
  for id = 1, THREADS do
    out[id], threads[id] = 0, coroutine.create(f)
    if not resume(id, out, k, { k, 0 }) then return nil end
  end
  repeat
    local has_moved = false
    for first = 1, THREADS do
      local moved, ran = release(first)
      if not ran then return nil end
      has_moved = has_moved or moved
    end
  until not has_moved
  for id = 1, THREADS do
    if waits[id].line then return nil end
  end
  return out
end

-- Raises unless the device agrees for each k. Returns how many ran, how many had to raise, and how many raised
-- only because threads took different ways to one meeting.
function random_kernel.check(seed, width)
  local source, counts = random_kernel.source(seed), { 0, 0, 0 }
  local kernel = gpu.kernel(load(source, "=user")(gpu))
  for k = 0, 31 do
    local want, out = simulate(source, k, width), gpu.zeros(THREADS, "i64")
    local ran, got = pcall(function()
      kernel({ groups = 1, threads = THREADS }, out, k, gpu.array { k, 0 })
      gpu.sync()
      return out:totable()
    end)
    local is_parted = not ran and got:find("only some", 1, true)
    local outcome = ran and want and table.concat(got, " ") == table.concat(want, " ") and 1
      or not ran and not want and (is_parted or got:find("by zero", 1, true)) and 2
      or want and is_parted and 3
    if not outcome then
      error(("seed %d, k = %d: expected %s, got %s\n%s"):format(seed, k, want and "results" or "a fault", got, source))
    end
    counts[outcome] = counts[outcome] + 1
  end
  return table.unpack(counts)
end

return random_kernel
