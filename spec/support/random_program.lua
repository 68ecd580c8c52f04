-- random_program(seed) makes a level-1 function that always ends, and inputs for it.
--
-- Every variable has a class that bounds what it may hold: "integer", "number" (an integer or a float) or "any"
-- (booleans and nil too). Expressions are mostly given operands that they accept, so most inputs do not fault.
-- The result has `lines`, a chunk that returns the function; `inputs`, a sequence for each parameter; and
-- `statements`, the ranges of lines that can be removed without making the program invalid or endless.
local check = require "spec.support.check"

local ELEMENTS = 256

local WIDER = { integer = "number", number = "any" }

local LITERALS = {
  integer = {
    "0", "1", "1", "2", "3", "(-1)", "(-2)", "5", "7", "8", "(-13)", "63", "64", "127", "128", "1000", "0x7FFFFFFF",
    "0x80000000", "0xFFFFFFFF", "((1 << 53) + 1)", "math.maxinteger", "math.mininteger",
  },
  number = {
    "0.0", "(-0.0)", "0.1", "0.5", "1.0", "(-1.0)", "2.0", "(-2.5)", "3.0", "7.25", "0x1p53", "0x1p63", "1e308",
    "5e-324", "math.huge", "math.pi",
  },
  any = { "true", "false", "nil" },
}

-- In a form, $integer, $number, $any and $test are expressions of that class, and $index is a likely table index.
local FORMS = {
  integer = {
    "($integer + $integer)", "($integer - $integer)", "($integer * $integer)", "(- $integer)", "(~ $integer)",
    "($integer // ($integer | 1))", "($integer % ($integer | 1))", "($integer // 4)", "($integer % 7)",
    "($integer % -3)", "($integer & $integer)", "($integer | $integer)", "($integer ~ $integer)", "($integer & 255)",
    "($integer << $integer)", "($integer >> $integer)", "($integer << $index)", "($integer >> 33)",
    "math.abs($integer)", "math.min($integer, $integer)", "math.max($integer, $integer)",
    "math.fmod($integer, $integer | 1)", "(math.tointeger($number) or $integer)", "($test and $integer or $integer)",
    "(integers[$index] or $integer)", "#integers", "captured_integer", "settings.count",
    "$small", "$small", "(bytes[$small] or $small)",
  },
  number = {
    "($number + $number)", "($number + $number)", "($number - $number)", "($number * $number)", "($number / $number)",
    "($number // 3)", "($number % 2.5)", "($number // ($number + 0.0))", "($number % ($number + 0.0))",
    "(- $number)", "($number ^ 2)", "math.sqrt(math.abs($number))", "math.abs($number)", "math.floor($number)",
    "math.ceil($number)", "(math.modf($number))", "math.min($number, $number)", "math.max($number, $number, $number)",
    "math.fmod($number, 1.5)", "($test and $number or $number)", "as_number($any)", "(floats[$index] or $number)",
    "(mixed[$number] or $number)", "(mixed[$index] or $number)", "((rows[$integer % 3 + 1][$index]) or $number)",
    "captured_float", "settings.inner.gain", "($test and math.abs or as_number)($number)",
    "by_truth[is_false($any)]",
  },
  any = {
    "$test", "($any and $any)", "($any or $any)", "($test and $number)", "($test and $number or nil)",
    "math.tointeger($number)", "(mixed[$index] or false)", "captured_flag", "settings.missing",
  },
  test = {
    "($number < $number)", "($number <= $number)", "($number > $number)", "($number >= $number)",
    "($integer < $integer)", "($any == $any)", "($number ~= $number)", "($integer & 1 == 0)", "($integer % 3 == 1)",
    "(not $any)", "($test and $test)", "($test or $test)", "math.ult($integer, $integer)",
    "(math.type($number) == 'integer')", "(type($any) == 'number')", "($any ~= nil)",
    "($small < $small)", "($small >= $small)", "($small == $small)", "math.ult($small, $small)",
  },
  -- Ranges that the compiler can see, many of them near the edge of 32 bits.
  small = {
    "($integer & 0x7FFFFFFF)", "($integer & 0xFFFF)", "($integer % 46341)", "($integer >> 32)", "($integer & 7)",
    "(($integer & 0xFFFFFFFF) - 0x80000000)", "(($integer & 15) - 8)", "math.fmod($integer, 1000)", "#bytes",
    "math.max(math.min($integer, 0x7FFFFFFF), -0x80000000)", "0x7FFFFFFF", "(-0x80000000)", "(-1)", "3",
    "($small + $small)", "($small - $small)", "($small * $small)", "(- $small)", "(~ $small)", "math.abs($small)",
    "($small // ($small | 1))", "($small % ($small | 1))", "math.fmod($small, $small | 1)", "($small // 3)",
    "($small % (($small & 255) + 1))", "($small << ($small & 31))", "($small >> ($small & 31))", "($small >> 1)",
    "($small & $small)", "($small ~ $small)", "math.min($small, $small)", "math.max($small, $small)",
  },
  index = { "($integer % 7 - 1)", "($integer & 3)", "$integer" },
}

-- How many of the small forms hold no other.
local SMALL_LEAVES = 14

local FAULTING_FORMS = {
  integer = { "($integer // $integer)", "($integer % $integer)", "($number | $integer)", "($integer >> $number)" },
  number = { "($any + $number)", "($number // $number)", "($number % $number)", "math.fmod($number, $number)",
    "($test and math.abs or as_number)($any)" },
  test = { "($any < $number)" },
}

local PRELUDE = [[
local captured_integer, captured_float, captured_flag = $integer, $number + 0.0, $any
local settings = { count = $integer, inner = { gain = $number } }
local integers, floats = { [0] = $integer, $integer, $integer, $integer }, { 0.5, $number + 0.0, -3.0 }
local mixed, rows = { $integer, $number, $number, $integer }, { { $number, $number }, {}, { 1, 2, $number } }
local bytes, by_truth = require("gpu").array({ 7, 0, 255, 3, 128, 1, 2, 9 }, "u8"), { [true] = 1, [false] = $number }
local function is_false(v) return not v end
local function as_number(v) return type(v) == "number" and v or v and 1 or 0.5 end
local function parts(v, kinds)
  if math.type(v or 0) == "float" then return kinds * 8 + 2, 0, v * 1.0 end
  if type(v) == "number" then return kinds * 8 + 1, v | 0, 0.0 end
  return kinds * 8 + (v and 4 or v == false and 3 or 0), 0, 0.0
end]]

local Writer = {}
Writer.__index = Writer

-- From 1 to n, by SplitMix64: math.random would disturb other specs, and differs between versions of Lua.
function Writer:random(n)
  self.state = self.state + 0x9E3779B97F4A7C15
  local z = (self.state ~ (self.state >> 30)) * 0xBF58476D1CE4E5B9
  z = (z ~ (z >> 27)) * 0x94D049BB133111EB
  return ((z ~ (z >> 31)) >> 1) % n + 1
end

function Writer:chance(percent) return self:random(100) <= percent end

function Writer:pick(list) return list[self:random(#list)] end

function Writer:fresh(prefix)
  self.names = self.names + 1
  return prefix .. self.names
end

function Writer:declare(name, class, read_only)
  table.insert(self.variables, { name = name, class = class, read_only = read_only })
end

function Writer:pick_variable(accepts)
  local candidates = {}
  for _, variable in ipairs(self.variables) do
    if accepts(variable) then candidates[#candidates + 1] = variable end
  end
  return self:pick(candidates)
end

function Writer:target(class)
  return self:pick_variable(function(v) return v.class == class and not v.read_only end).name
end

function Writer:fill(form, depth)
  return (form:gsub("%$(%l+)", function(class) return self:expression(class, depth) end))
end

function Writer:expression(class, depth)
  for _, narrower in ipairs { "number", "integer" } do
    if WIDER[narrower] == class and self:chance(25) then class = narrower end
  end
  if LITERALS[class] and (depth <= 0 or self:chance(20)) then
    if self:chance(25) then return self:pick(LITERALS[class]) end
    return self:pick_variable(function(v) return v.class == class end).name
  end
  if class == "small" and depth < -1 then return self:fill(FORMS.small[self:random(SMALL_LEAVES)], depth) end
  if class == "number" and self.helpers > 0 and self:chance(8) then return "(" .. self:call(depth - 1) .. ")" end
  local forms = self:chance(2) and FAULTING_FORMS[class] or FORMS[class]
  return self:fill(self:pick(forms), depth - 1)
end

-- Helpers take, and return, a number, an integer, and anything or nothing.
function Writer:values(depth)
  if self.helpers > 0 and self:chance(12) then return self:call(depth - 1) end
  return self:fill(self:chance(40) and "$number, $integer" or "$number, $integer, $any", depth)
end

function Writer:call(depth) return ("helper%d(%s)"):format(self:random(self.helpers), self:values(depth)) end

function Writer:line(form, ...)
  table.insert(self.lines, ("  "):rep(self.indent) .. self:fill(form:format(...), self:random(2)))
end

local STATEMENTS = {}

-- A few statements in a scope of their own. `scope` may add a variable, a loop to break, or a label to go to.
function Writer:block(count, scope)
  scope = scope or {}
  local variables, exits = #self.variables, #self.exits
  if scope.name then self:declare(scope.name, scope.class, scope.read_only) end
  for _, exit in ipairs(scope) do table.insert(self.exits, exit) end
  self.indent = self.indent + 1
  for _ = 1, count or self:random(3) do
    local first = #self.lines + 1
    self.budget = self.budget - 1
    local compound = self.indent < 5 and self.budget > 0 and self:chance(45)
    self:pick(compound and STATEMENTS.compound or STATEMENTS.simple)(self)
    table.insert(self.statements, { first = first, last = #self.lines })
  end
  self.indent = self.indent - 1
  for i = #self.variables, variables + 1, -1 do self.variables[i] = nil end
  for i = #self.exits, exits + 1, -1 do self.exits[i] = nil end
end

function Writer:loop(header, footer, scope)
  local label = self:fresh("continue")
  scope = scope or {}
  scope[1], scope[2] = "break", "goto " .. label
  self:line("%s do", header)
  self:block(nil, scope)
  self:line("end ::%s:: %s", label, footer)
end

-- Declares a count of iterations, and returns the statement that leaves by `exit` when it has run out.
function Writer:fuel(exit)
  local name = self:fresh("fuel")
  self:line("local %s = %d", name, self:random(6))
  return ("%s = %s - 1 if %s < 0 then %s end"):format(name, name, name, exit)
end

local function assign(class)
  return function(self) self:line("%s = $%s", self:target(class), class) end
end

STATEMENTS.simple = {
  assign "integer", assign "number", assign "any", assign "any",
  function(self) self:line("trace = trace * 31 + $integer") end,
  function(self) self:line("trace = trace * 2 + ($test and 1 or 0)") end,
  function(self)
    local name = self:target("number")
    self:line("%s = %s %s $number", name, name, self:pick { "+", "+", "-", "*" })
  end,
  function(self)
    local name = self:target("any")
    self:line("%s = %s %s", name, name, self:pick { "or $number", "and $any" })
  end,
  function(self)
    self:line("%s, %s, %s = %s", self:target("number"), self:target("integer"), self:target("any"), self:values(1))
  end,
  function(self)
    -- A test of one variable, where the others' types may go with its own.
    local flag, number = self:target("any"), self:target("number")
    self:line("if $test then %s, %s = %s end", flag, number, self:pick { "nil, 1", "true, 0.5", "false, $number" })
    self:line("if %s then trace = trace * 2 + (math.type(%s) == 'float' and 1 or 0) end",
      self:pick { flag, "not " .. flag, flag .. " == nil" }, number)
  end,
  function(self)
    local exit = self:chance(3) and "error('stopped')" or self:pick(self.exits)
    self:line("if $test then %s end", exit)
  end,
}

STATEMENTS.compound = {
  function(self)
    self:line("if $%s then", self:pick { "test", "test", "any" })
    self:block()
    for _, branch in ipairs { "elseif $test then", "else" } do
      if self:chance(50) then
        self:line(branch)
        self:block()
      end
    end
    self:line("end")
  end,
  function(self)
    local name, class = self:fresh("v"), self:pick { "integer", "number", "any" }
    self:line("do local %s = $%s", name, class)
    self:block(nil, { name = name, class = class })
    self:line("end")
  end,
  function(self)
    local name = self:fresh("i")
    local range = self:pick { "1, $integer & 3", "$integer % 5, 0, -1", "0, 3", "1, #integers", "-2, $integer % 6, 2" }
    self:loop(("for %s = %s do"):format(name, range), "end", { name = name, class = "integer", read_only = true })
  end,
  function(self)
    local name, class = self:fresh("i"), self:pick { "integer", "number" }
    local step = self:pick(class == "integer" and { "", ", -1", ", $integer | 1" } or { "", ", 0.25", ", $number" })
    local header = ("for %s = $%s, $number%s do %s"):format(name, class, step, self:fuel("break"))
    self:loop(header, "end", { name = name, class = class, read_only = true })
  end,
  function(self)
    -- Indices that are linear in the counter, and in range for some elements only: their checks are hoisted.
    local name, base = self:fresh("i"), self:fresh("base")
    local range = self:pick { "1, $integer & 7", "$integer % 9, 1, -1", "$integer & 3, #bytes, ($integer & 3) + 1" }
    self:line("do local %s = %s for %s = %s do", base, self:pick { "$index", "$index", "$small" }, name, range)
    for _ = 1, self:random(2) do
      local index = self:pick({ "@", "@ + #", "# - @", "2 * @ - 1", "@ * # + 1", "(@ << 62) + 1" })
      self:line("trace = trace * 31 + (%s[%s] or -1)", self:pick { "bytes", "integers" },
        (index:gsub("[@#]", { ["@"] = name, ["#"] = base })))
    end
    self:block(self:random(2) - 1, { "break", name = name, class = "integer", read_only = true })
    self:line("end end")
  end,
  function(self) self:loop("while $test do " .. self:fuel("break"), "end") end,
  function(self) self:loop("repeat " .. self:fuel("break"), "until $test") end,
  function(self)
    local top, middle, done = self:fresh("top"), self:fresh("middle"), self:fresh("done")
    self:line("do")
    local burn = self:fuel("goto " .. done)
    if self:chance(60) then self:line("if $test then goto %s end", middle) end
    self:line("::%s:: %s do", top, burn)
    self:block(nil, { "goto " .. middle, "goto " .. top })
    self:line("end ::%s:: do", middle)
    self:block(nil, { "goto " .. done, "goto " .. top })
    self:line("end if $test then goto %s end ::%s:: end", top, done)
  end,
}

function Writer:begin_function(header, budget, variables)
  self.variables, self.exits, self.budget = {}, {}, budget
  for _, class in ipairs { "integer", "number", "any" } do
    for name in variables[class]:gmatch("%S+") do self:declare(name, class) end
  end
  self:line(header)
end

function Writer:helper()
  self:begin_function(("local function helper%d(x, n, v) local trace = 0"):format(self.helpers + 1), 4,
    { integer = "n", number = "x", any = "v" })
  self:block(self:random(3), { "return x, n ~ trace", "return n, trace, x", "return 0.5, n, true" })
  self:line("  n = n + trace return %s", self:values(1))
  self:line("end")
  self.helpers = self.helpers + 1
end

function Writer:main()
  self:begin_function("return function(n, m, x, y, flag) local trace, s, v = 0, 0, nil do", 18,
    { integer = "n m", number = "x y s", any = "flag v" })
  self:block(4 + self:random(5), { "goto finish" })
  self:line("end ::finish::")
  local results = { "trace", "n", "m", "kinds" }
  self:line("  local kinds = 0")
  for _, name in ipairs { "x", "y", "s", "flag", "v" } do
    self:line((("  local kinds, @_integer, @_float = parts(@, kinds)"):gsub("@", name)))
    results[#results + 1] = ("@_integer, @_float"):gsub("@", name)
  end
  self:line("  return %s", table.concat(results, ", "))
  self:line("end")
end

function Writer:inputs()
  local function column(edges, ordinary)
    return check.sequence(ELEMENTS, function() return self:chance(35) and self:pick(edges) or ordinary() end)
  end
  local function integer() return self:random(41) - 15 end
  local function float() return integer() / self:pick { 1, 4, 7 } end
  return {
    column(check.integers, integer), column(check.integers, integer),
    column(check.floats, float), column(check.floats, float),
    check.sequence(ELEMENTS, function() return self:chance(50) end),
  }
end

return function(seed)
  local writer = setmetatable({ state = seed, lines = {}, statements = {}, names = 0, helpers = 0, indent = 0 }, Writer)
  writer.lines[1] = PRELUDE:gsub("%$(%l+)", function(class) return writer:pick(LITERALS[class]) end)
  for _ = 2, writer:random(4) do writer:helper() end
  writer:main()
  return { lines = writer.lines, statements = writer.statements, inputs = writer:inputs() }
end
