-- Random graphs of captured tables, and random functions that read and write them.
local gpu = require "gpu"
local check = require "spec.support.check"
local same_graph = require "spec.support.same_graph"

local NAMES = { "a", "b", "c" }

local function pick(list) return list[math.random(#list)] end

local function constant(k) return function() return k end end

-- The same seed gives an equal graph.
local function graph_of(seed)
  math.randomseed(seed)
  local nodes = check.sequence(math.random(4, 40), function() return {} end)
  local class = { c = 77 }
  class.__index = class
  local makers = {
    function() return math.random(-9, 9) end,
    function() return math.random(99) / 4 end,
    function() return math.random(2) == 1 end,
    function() return ("s"):rep(math.random(0, 50)) end,
    function() return constant(math.random(9)) end,
    function() return { math.random(9), a = math.random(9) } end,
    function() return pick(nodes) end,
    function() return pick(nodes) end,
    function() return nil end,
  }
  local metatables = {
    constant(nil),
    constant(class),
    function() return { __index = class } end,
    constant { __index = function(t, key) return key == "b" and rawlen(t) or nil end },
  }
  local kinds, classes = {}, { pick(metatables), pick(metatables) }
  for _, key in ipairs { "a", "b", "c", "element", "far" } do kinds[key] = { pick(makers), pick(makers) } end
  local far = pick { 0, -1, 0.5, 1 << 40, true }
  for _, node in ipairs(nodes) do
    for _, name in ipairs(NAMES) do node[name] = pick(kinds[name])() end
    for i = 1, math.random(0, 3) do node[i] = pick(kinds.element)() or false end
    node[far] = pick(kinds.far)()
    setmetatable(node, pick(classes)())
  end
  return { nodes = nodes, first = pick(nodes), second = pick(nodes), out = {} }
end

local PREAMBLE = [[
local graph = ...
local nodes, first, second, out = graph.nodes, graph.first, graph.second, graph.out
local type, math_type, names = type, math.type, { "a", "b", "c" }
local function get(t, key) if type(t) == "table" then return t[key] end end
local function set(t, key, value) if type(t) == "table" then t[key] = value or false end end
local function follow(t, key, count)
  for _ = 1, count do t = get(t, key) or t end
  return t
end
local function digest(v)
  if type(v) == "table" then return v == first and 0.125 or v == second and 0.375 or 0.625 end
  if type(v) == "function" then return v() + 200.0 end
  if type(v) == "string" then return #v + 100.0 end
  if type(v) == "number" then return math_type(v) == "float" and v + 1000 or v + 0.0 end
  return v and -100.0 or v == nil and -200.0 or -300.0
end
local function size(t) return type(t) == "table" and #t or -1 end
local function total(t)
  local sum = 0.0
  if type(t) == "table" then for key, v in pairs(t) do sum = sum + digest(key) * digest(v) end end
  return sum
end
]]

local function key()
  return pick { '"a"', '"b"', '"c"', '"a"', '"b"', "1", "2", "i % 4", "i / 2", "names[i % 3 + 1]", "i > 1", "1 << 40" }
end

local function path()
  local text = pick { "nodes[i]", "nodes[i]", "nodes[i % 3 + 1]", "nodes[2]", "first", "second" }
  for _ = 1, math.random(0, 2) do
    text = (math.random(5) == 1 and "follow(%s, %s, i)" or "get(%s, %s)"):format(text, key())
  end
  return text
end

local function reading()
  local form = pick { "digest(%s)", "digest(get(%s, %s))", "digest(get(%s, %s))", "digest(get(%s, %s))", "size(%s)" }
  return (math.random(10) == 1 and "total(%s)" or form):format(path(), key())
end

local function writing()
  local value = pick { "i", "i / 2", '"text"', path(), reading(), "{ i, a = " .. path() .. " or 0 }" }
  return ("set(%s, %s, %s)"):format(path(), pick { '"a"', '"b"', '"c"', "1", "names[i % 3 + 1]" }, value)
end

local function source_of(seed, mode)
  math.randomseed(seed, 1)
  local lines = check.sequence(mode == "reads" and 0 or math.random(2), writing)
  local results = table.concat(check.sequence(mode == "reads" and 4 or 2, reading), ", ")
  lines[#lines + 1] = (mode == "each" and "out[i] = { %s }" or "return %s"):format(results)
  return "return function(i)\n" .. table.concat(lines, "\n") .. "\nend"
end

local function is_about_writes(message)
  for _, piece in ipairs { "carries", "a function that writes", "nothing reads", "with a hole", "the scratch table" } do
    if message:find(piece, 1, true) then return true end
  end
  return false
end

local function compare(seed, source, mode)
  local expected, actual = graph_of(seed), graph_of(seed)
  local loop, f = check.load(PREAMBLE .. source, expected), check.load(PREAMBLE .. source, actual)
  local inputs = check.sequence(mode == "reads" and 4 or seed % 3 + 1, function(i) return i end)
  local outcome = table.pack(pcall(function()
    if mode == "each" then return gpu.each(#inputs, f) end
    local results = { gpu.map(inputs, f) }
    results[1]:totable()
    return results
  end))
  if not outcome[1] then
    assert(mode ~= "reads" and is_about_writes(outcome[2]), outcome[2])
  elseif mode == "each" then
    for _, i in ipairs(inputs) do loop(i) end
  else
    check.results(outcome[2], loop, { inputs }, check.is_identical)
    expected = graph_of(seed)
  end
  same_graph(expected, actual)
  return outcome[1]
end

-- Compares one function with the interpreter, on two graphs. Returns whether it ran, rather than be refused for
-- carrying state. The mode is "reads", "scratch" or "each".
return function(seed, mode)
  local source = source_of(seed, mode)
  local ok, has_run = pcall(function()
    local has_run = compare(seed, source, mode)
    return compare(seed + 1000000, source, mode) or has_run
  end)
  if not ok then error(("seed %d, %s: %s\n%s"):format(seed, mode, has_run, source), 0) end
  return has_run
end
