-- object_program(seed) makes a function of tables, objects and closures that always ends, and inputs for it.
--
-- The result is as random_program's. Its forms are in object_features.lua, and aim at places where aliased and
-- fresh tables merge: the ends of branches, the heads of loops, and returns.
local check = require "spec.support.check"
local features = require "spec.support.object_features"

local ELEMENTS = 128

local Writer = {}
Writer.__index = Writer

-- From 1 to n, by SplitMix64: math.random would disturb other specs.
function Writer:random(n)
  self.state = self.state + 0x9E3779B97F4A7C15
  local z = (self.state ~ (self.state >> 30)) * 0xBF58476D1CE4E5B9
  z = (z ~ (z >> 27)) * 0x94D049BB133111EB
  return ((z ~ (z >> 31)) >> 1) % n + 1
end

function Writer:chance(percent) return self:random(100) <= percent end

function Writer:pick(list) return list[self:random(#list)] end

-- What the features in use list under `part`, or under part[class].
function Writer:gather(part, class)
  local all = {}
  for _, feature in ipairs(self.features) do
    local list = feature[part]
    if list and class then list = list[class] end
    for _, item in ipairs(type(list) == "string" and { list } or list or {}) do all[#all + 1] = item end
  end
  return all
end

function Writer:declare(class, names)
  for name in names:gmatch("%S+") do table.insert(self.variables, { name = name, class = class }) end
end

function Writer:variable(class)
  local names = {}
  for _, variable in ipairs(self.variables) do
    if variable.class == class then names[#names + 1] = variable.name end
  end
  return #names > 0 and self:pick(names) or nil
end

function Writer:fill(form, depth)
  return (form:gsub("([$@])(%l+)", function(sign, class)
    return sign == "@" and assert(self:variable(class), class) or self:expression(class, depth)
  end))
end

function Writer:expression(class, depth)
  if depth > 0 and self:chance(65) then return self:fill(self:pick(self:gather("forms", class)), depth - 1) end
  return self:chance(80) and self:variable(class) or self:fill(self:pick(self:gather("leaves", class)), 0)
end

function Writer:line(form, depth)
  local text = self:fill(form, depth or self:random(2))
  table.insert(self.lines, ("  "):rep(self.indent) .. text:gsub("^%(", ";("))
end

-- Runs `write`, and lets the shrinker remove what it wrote.
function Writer:removable(write, ...)
  local first = #self.lines + 1
  write(self, ...)
  table.insert(self.statements, { first = first, last = #self.lines })
end

function Writer:statement()
  self.budget = self.budget - 1
  local linking = self:gather("linking")
  if self.indent < 4 and self.budget > 0 and self:chance(40) then
    for _, part in ipairs(self:pick(self:gather("compounds"))) do
      if type(part) == "string" then self:line(part) else self:block(self:random(3), part) end
    end
  elseif #self.exits > 0 and self:chance(15) then
    self:line("if $test then " .. self:pick(self.exits) .. " end")
  elseif #linking > 0 and (self.links_anywhere or not self.may_repeat) and self:chance(30) then
    self:line(self:pick(linking))
  elseif self.helpers > 0 and self:chance(15) then
    self:line(("@node, @maybe, @integer = helper%d($node, $node, $integer)"):format(self:random(self.helpers)))
  else
    self:line(self:pick(self:pick(self.features).statements or features.core.statements))
  end
end

function Writer:block(count, scope)
  local variables, exits, may_repeat, in_use = #self.variables, self.exits, self.may_repeat, self.features
  if scope.integer then self:declare("integer", scope.integer) end
  if scope.node then self:declare("node", scope.node) end
  self.exits, self.may_repeat = { table.unpack(exits) }, may_repeat or scope.loop or scope.closure
  if scope.loop then table.insert(self.exits, "break") end
  if scope.exit then table.insert(self.exits, scope.exit) end
  -- A closure that called closures might never end.
  if scope.closure then self.features, self.exits = { features.core }, { "return $integer" } end
  self.indent = self.indent + 1
  for _ = 1, count do self:removable(self.statement) end
  self.indent, self.exits, self.may_repeat, self.features = self.indent - 1, exits, may_repeat, in_use
  for i = #self.variables, variables + 1, -1 do self.variables[i] = nil end
end

-- Gives a first value to each variable of the features in use that is not a parameter.
function Writer:locals(parameters)
  for _, group in ipairs(self:gather("variables")) do
    for name in group[2]:gmatch("%S+") do
      if not parameters[name] then
        local value = self:pick { "$" .. group[1], self:pick(self:gather("leaves", group[1])) }
        self:removable(self.line, ("  local %s = %s"):format(name, value), 0)
      end
      self:declare(group[1], name)
    end
  end
end

function Writer:helper()
  self.variables, self.exits, self.budget, self.may_repeat = {}, { "return $node, $maybe, trace" }, 4, true
  self:declare("integer", "n")
  self:line(("local function helper%d(a, b, n) local trace = 0"):format(self.helpers + 1))
  self:locals { a = true, b = true }
  self:block(1 + self:random(2), { exit = "return @node, @node, n" })
  self:line("  return $node, $maybe, trace + n", 1)
  self:line("end")
  self.helpers = self.helpers + 1
end

function Writer:main()
  self.variables, self.exits, self.budget, self.may_repeat = {}, {}, 4 + self:random(10), false
  self:declare("integer", "n m k")
  self:line("return function(n, m, k) local trace = 0")
  self:locals {}
  self:line("do")
  self:block(2 + self:random(5), { exit = self:chance(30) and "goto finish" or nil })
  self:line("end ::finish::")
  for _, variable in ipairs(self.variables) do
    for _, summary in ipairs(self:gather("summaries", variable.class)) do
      -- Some are left out, since a variable that is dead merges differently.
      if self:chance(85) then
        self:removable(self.line, "  trace = trace * 31 + " .. summary:gsub("%?", variable.name))
      end
    end
  end
  self:line("  return trace, n, m, k")
  self:line("end")
end

return function(seed)
  local writer = setmetatable({ state = seed, lines = {}, statements = {}, helpers = 0, indent = 0 }, Writer)
  writer.features, writer.links_anywhere = { features.core }, writer:chance(50)
  for _, option in ipairs(features.optional) do
    if writer:chance(option[2]) then table.insert(writer.features, option[1]) end
  end
  for _, definition in ipairs(writer:gather("prelude")) do writer:removable(writer.line, definition, 0) end
  for _ = 2, writer:random(3) do writer:removable(writer.helper) end
  writer:main()
  local function column() return check.sequence(ELEMENTS, function() return writer:random(64) - 20 end) end
  return { lines = writer.lines, statements = writer.statements, inputs = check.sequence(3, column) }
end
