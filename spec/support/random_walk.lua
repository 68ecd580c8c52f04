-- random_walk(seed) makes a small function of an element's coordinates, as a chunk that is given an array to read.
--
-- Its branches and loops depend on the element, on its position, or on neither, and it leaves them by every means, so
-- that the lanes of a CPU's vectors part and meet in many ways. It always ends and never faults.
local VALUES = {
  "a", "b", "c", "i", "j", "j", "n", "3", "(j + n)", "(j - 2)", "(2 * j)", "(40 - j)", "($ + $)", "($ - $)", "($ * 3)",
  "($ // 3)", "($ % 5)", "($ % (n + 1))", "($ ~ $)", "($ >> 1)", "math.min($, $)", "(? and $ or $)", "@", "@", "@",
}
local READS = { "(data[$] or 7)", "data[j]", "(data[j + @] or 1)", "data[$ % #data + 1]", "data[n]" }
local TESTS = { "$ < $", "$ & 1 == 0", "$ % 3 == 1", "n > 2", "n < 2", "@ < 2", "j > 9", "(? and ?)", "(? or ?)" }
local BOUNDS = { "1, n", "1, $ & 3", "j - 1, j + 1", "n, 1, -1", "$ & 1, 2", "j, j + ($ & 1)" }

return function(seed)
  local state, counters, labels = seed, {}, 0
  local function random(count)
    state = state * 6364136223846793005 + 1442695040888963407
    return (state >> 33) % count + 1
  end
  local function pick(list) return list[random(#list)] end
  local reads = random(2) == 1

  local function expand(form, depth)
    return (form:gsub("[$?@]", function(hole)
      if hole == "@" then return counters[random(#counters + 1)] or "n" end
      if hole == "?" then return depth > 2 and "a < b" or expand(pick(TESTS), depth + 1) end
      if depth > 2 then return pick { "a", "b", "c", "j", "n" } end
      return expand(pick(reads and random(6) == 1 and READS or VALUES), depth + 1)
    end))
  end

  local block
  local function loop(depth)
    labels = labels + 1
    local label, bounds = labels, expand(pick(BOUNDS), 1)
    counters[#counters + 1] = "k" .. label
    local body = block(depth + 1)
    counters[#counters] = nil
    return ("for k%d = %s do do %s end ::next%d:: end ::after%d::"):format(label, bounds, body, label, label)
  end

  local function statement(depth)
    local kind, label = random(depth < 3 and 9 or 5), (counters[random(math.max(#counters, 1))] or ""):sub(2)
    if kind <= 3 then return pick { "a", "b", "c" } .. expand(" = $", 0) end
    if kind <= 5 then
      local exit = label ~= "" and random(4) > 1 and pick { "goto next", "goto after" } .. label or "return $, b, c"
      return expand("if ? then " .. exit .. " end", 1)
    end
    if kind <= 7 then return loop(depth) end
    return ("if %s then %s else %s end"):format(expand("?", 0), block(depth + 1), block(depth + 2))
  end

  function block(depth)
    local statements = {}
    for s = 1, depth == 0 and 3 or random(2) do statements[s] = statement(depth) end
    return table.concat(statements, "\n")
  end

  return ("local data, n = ... return function(i, j) local a, b, c = data[j] + i, j, n do\n%s\nend return a, b, c end")
    :format(block(0))
end
