-- The setting `verify`: computes a result at once, and a sample of it again in the interpreter.
local core = require "gpu.core"
local elementwise = require "gpu.interpreter.elementwise"
local largest = require("gpu.composite.trial").magnitude
local read = require "gpu.composite.read"
local results = require "gpu.interpreter.results"
local run = require "gpu.interpreter.run"
local snapshots = require "gpu.interpreter.snapshot"
local tree = require "gpu.composite.tree"

local verify = {}

local abs, max, huge, math_type, format = math.abs, math.max, math.huge, math.type, string.format

-- The sample is runs of neighbours, which travel together. Its cost is bounded, in instructions.
local RUNS, RUN, BUDGET, MAX_FOLDED = 32, 32, 20000000, 4096
local SINGLE_TOLERANCE, DOUBLE_TOLERANCE, LARGEST_SINGLE, SMALLEST_SINGLE = 1e-3, 1e-9, 3.4e38, 1.2e-38
local CANCELLED = 1e-3
local MIN_VOTERS, SHOWN_FIELDS = 8, 8

--- What each stand-in of `isolate` stands for, since a function may return one as data.
local originals = setmetatable({}, { __mode = "k" })

local function show(value, depth)
  if math_type(value) == "float" then
    local short = tostring(value)
    return (tonumber(short) == value or abs(value) == huge or value ~= value) and short or format("%.17g", value)
  elseif type(value) ~= "table" then
    return type(value) == "string" and format("%q", string.sub(value, 1, 40))
      or type(value) == "userdata" and "an array"
      or tostring(value)
  end
  local fields = {}
  for key, field in next, (depth or 0) < 2 and value or {} do
    fields[#fields + 1] = #fields < SHOWN_FIELDS and format("%s = %s", key, show(field, (depth or 0) + 1)) or nil
  end
  table.sort(fields)
  return "{" .. table.concat(fields, ", ") .. "}"
end

--- How far floats may be apart: as a share of their own size, or of `scale` where they may have cancelled.
---@alias gpu.Tolerance { share: number, scale: number, is_single: boolean }

---@param tolerance gpu.Tolerance
local function numbers_agree(want, got, tolerance)
  if tolerance.share == 0 or math_type(got) ~= "float" then
    return want == got and (math_type(want) ~= "float" or math_type(got) ~= "float" or 1 / want == 1 / got)
      or want ~= want and got ~= got
  end
  local may_overflow = tolerance.is_single and not (abs(got) < LARGEST_SINGLE and abs(want) < LARGEST_SINGLE)
  local margin = tolerance.share * max(abs(want), tolerance.scale) + (tolerance.is_single and SMALLEST_SINGLE or 0)
  return may_overflow or want == got or want ~= want and got ~= got or margin < huge and abs(want - got) <= margin
end

--- The first place where the values differ, such as ".pos.x", and what each has there.
---@return string?, any, any
local function difference(want, got, tolerance, seen)
  want = core.is_array(want) and not rawequal(want, got) and want:totable() or originals[want] or want
  if type(want) == "number" and type(got) == "number" then
    return not numbers_agree(want, got, tolerance) and "" or nil, want, got
  elseif type(want) ~= "table" or type(got) ~= "table" or rawequal(want, got) or seen[got] then
    return not (rawequal(want, got) or type(want) == "table" and seen[got]) and "" or nil, want, got
  end
  seen[got] = true
  for _, keys in ipairs { want, got } do
    for key in next, keys do
      local place, a, b = difference(rawget(want, key), rawget(got, key), tolerance, seen)
      if place then
        return format(type(key) == "string" and ".%s%s" or "[%s]%s", key, place), a, b
      end
    end
  end
end

--- As pcall, but a want of memory says nothing about the data or the function, and is passed on.
local function try(f, ...)
  local ran, outcome = pcall(f, ...)
  if not ran and outcome == run.NO_MEMORY then
    error(outcome, 0)
  end
  return ran, outcome
end

--- Computes the arrays among the values, and says whether they are free of faults.
local function are_sound(values)
  local sound = true
  local function check(array)
    if core.state(array) then
      tree.each_part(tree.of(array), check)
    else
      sound = sound and select(2, try(core.is_sound, array)) == true
    end
  end
  for k = 1, values.n do
    if select(2, try(core.is_array, values[k])) == true then
      check(values[k])
    end
  end
  return sound
end

--- All that the function may change, with its output silenced.
---@param task gpu.Task
local function isolate(task)
  local stand_ins = {}
  for name, stand_in in pairs {
    print = function() end,
    ["io.write"] = function() end,
  } do
    if task.builtins[name] then
      stand_ins[task.builtins[name]], originals[stand_in] = stand_in, task.builtins[name]
    end
  end
  local snapshot = (task.assigns or next(stand_ins)) and snapshots.of_task(task)
  if snapshot then
    snapshot:replace(stand_ins)
  end
  return snapshot, stand_ins[task.f] or task.f
end

--- Runs `body` in isolation. Returns what it raised, unless that says nothing about the device.
---@param task gpu.Task
---@param body fun(current: gpu.Run)
---@return string? failure
local function attempt(task, body)
  local _ <close>, f = isolate(task)
  local current <close> = run.open(setmetatable({ f = f }, { __index = task }), BUDGET)
  local ran, failure = try(body, current)
  current.budget, current.is_storing = nil, true
  failure = not ran and failure ~= run.EXHAUSTED and (type(failure) == "string" and failure or core.describe(failure))
  return failure and not string.find(failure, "stack overflow", 1, true) and failure or nil
end

--- Where run number `r` starts. The runs reach both ends, and keep no common stride.
local function before_run(count, r)
  if count <= RUNS * RUN then
    return (r - 1) * RUN
  end
  local gap = (count - RUN) // (RUNS - 1)
  return r == RUNS and count - RUN or (r - 1) * gap + (r - 1) * 7919 % max(gap - RUN, 1)
end

--- The sampled elements, each with what the interpreter returns or raises there.
local function take_sample(task)
  local sample, runs = {}, {}
  for r = 1, math.min(RUNS, (task.count + RUN - 1) // RUN) do
    local before = before_run(task.count, r)
    local count = math.min(RUN, task.count - before)
    runs[r] = { elementwise.arguments(task, before, count), before, count }
  end
  local last
  local failure = attempt(task, function(current)
    last = current
    local function put(element, ...)
      sample[#sample + 1] = { element = element, values = results.copy({ ... }, {}) }
    end
    for _, taken in ipairs(runs) do
      elementwise.call(current, taken[1], taken[2], taken[3], put)
    end
  end)
  sample[#sample + 1] = failure and { element = last.element, failure = failure }
  return sample
end

local function element_of(array, element)
  if core.state(array) then
    return read.element(array, element)
  end
  local flat <close> = tree.flat(array)
  return flat[element]
end

local function inputs_at(task, element)
  local values = elementwise.arguments(task, element - 1, 1)
  for a, list in ipairs(values) do
    values[a] = list[1]
  end
  return values, task.inputs.n + (task.is_indexed and #task.shape or 0)
end

local function complain(task, taken, r, place, want, got)
  local inputs, count = inputs_at(task, taken.element)
  local shown = {}
  for a = 1, count do
    shown[a] = show(inputs[a])
  end
  core.raise(format("verify: at element %s, with the inputs (%s), %s%s is %s on %s, but the interpreter %s",
    run.name_element(task.shape, task.skipped + taken.element), table.concat(shown, ", "),
    #task.results > 1 and "result " .. r or "the result", place, show(got), task.device.id,
    taken.failure and format("raises %q", taken.failure) or "gives " .. show(want)))
end

---@param task gpu.Task
---@return gpu.Tolerance
local function tolerance_of(task, is_single, is_regrouped)
  is_single = is_single or task.has_singles or task.is_single
  local is_close = task.approximates or is_regrouped or task.builtins.pairs or task.builtins.next
  return { share = is_single and SINGLE_TOLERANCE or is_close and DOUBLE_TOLERANCE or 0, is_single = is_single }
end

local function typical_size(sample, r)
  local sizes = {}
  for k, taken in ipairs(sample) do
    sizes[k] = largest(taken.values and taken.values[r], {})
  end
  table.sort(sizes)
  return sizes[#sizes // 2 + 1]
end

---@param task gpu.Task
function verify.map(task)
  if task.count == 0 or task.calls_bound or not (are_sound(task.results) and are_sound(task.inputs))
    or not are_sound(task.reads) then
    return
  end
  local sample, tolerance = take_sample(task), tolerance_of(task, false, false)
  -- Past a branch on a rounded float anything may differ, but only for the few elements that are close to it.
  local forgives = tolerance.share > 0 and task.jumps
  local spare = not forgives and 0 or #sample < MIN_VOTERS and huge or #sample // 2
  local scales, first = {}, nil
  for _, taken in ipairs(sample) do
    for r, result in ipairs(task.results) do
      local got = element_of(result, taken.element)
      ---@type string?, any
      local place, want = taken.failure and "", nil
      tolerance.scale = 0
      if not place and difference(taken.values[r], got, tolerance, {}) then
        -- The inputs and the other elements say how large the terms were that may have cancelled.
        scales[r] = scales[r] or typical_size(sample, r)
        tolerance.scale = max(scales[r], largest(taken.values[r], {}),
          CANCELLED * largest((inputs_at(task, taken.element)), {}))
        place, want, got = difference(taken.values[r], got, tolerance, {})
      end
      if place then
        first, spare = first or { task, taken, r, place, want, got }, spare - 1
        break
      end
    end
    if first and spare < 0 then
      complain(table.unpack(first, 1, 6))
    end
  end
end

--- Checks a reduction against a loop. Of a long array only a stretch is checked, which `reduce` combines again.
---@param task gpu.Task of the operator
---@param array gpu.Array plain
---@param total gpu.Array
---@param reduce fun(array: gpu.Array): gpu.Array
function verify.reduction(task, array, total, reduce)
  local count = core.count(array)
  if task.builtins["math.random"] or task.builtins.print and count > MAX_FOLDED
    or not (are_sound(table.pack(total, array)) and are_sound(task.reads)) then
    return
  end
  local before, taken = max(count - MAX_FOLDED, 0) // 2, math.min(count, MAX_FOLDED)
  local flat <close> = core.reshape(array, count)
  local stretch <close> = core.slice(flat, before + 1, before + taken)
  local again <close> = taken < count and reduce(stretch)
  local ran, got = try(element_of, again or total, 1)
  ---@cast got any
  if not ran then
    return
  end
  local values, is_float = core.totable(stretch), math_type(got) == "float"
  local tolerance, want = tolerance_of(task, total.dtype == "f32", is_float), nil
  local failure = attempt(task, function(current)
    local f, value = current.task.f, is_float and values[1] * 1.0 or values[1]
    tolerance.scale = largest(values, {})
    for k = 2, taken do
      value = f(value, is_float and values[k] * 1.0 or values[k])
      tolerance.scale = max(tolerance.scale, is_float and abs(value) or 0)
    end
    want = value
  end)
  -- Another grouping may overflow, or raise, where this one does not.
  local is_comparable = not failure and want ~= nil and (not is_float or abs(want) < huge and abs(got) < huge)
  if is_comparable and difference(want, got, tolerance, {}) then
    core.raise(format("verify: reducing elements %d to %d gives %s on %s, but a loop in the interpreter gives %s: "
      .. "is the function associative?", before + 1, before + taken, show(got), task.device.id, show(want)))
  end
end

--- Checks that, along a stretch of a scan, each prefix follows from the one before it.
---@param task gpu.Task of the operator
---@param array gpu.Array plain
---@param result gpu.Array
---@param is_exclusive boolean
function verify.scan(task, array, result, is_exclusive)
  if task.builtins["math.random"] or not (are_sound(table.pack(result, array)) and are_sound(task.reads)) then
    return
  end
  local before, taken = max(#array - MAX_FOLDED, 0) // 2, math.min(#array, MAX_FOLDED)
  local inputs <close> = core.slice(array, before + 1, before + taken)
  local outputs <close> = core.slice(result, before + 1, before + taken)
  local values, prefixes, wanted = core.totable(inputs), core.totable(outputs), {}
  local is_float = math_type(prefixes[1]) == "float"
  local tolerance = tolerance_of(task, result.dtype == "f32", is_float)
  tolerance.scale = max(largest(values, {}), largest(prefixes, {}))
  attempt(task, function(current)
    for k = 2, taken do
      wanted[k] = current.task.f(prefixes[k - 1], values[is_exclusive and k - 1 or k])
    end
  end)
  for k = 2, taken do
    local want, got = wanted[k], prefixes[k]
    -- Another grouping may overflow, or raise, where this one does not.
    local is_comparable = want ~= nil and (not is_float or abs(want) < huge and abs(got) < huge)
    if is_comparable and difference(want, got, tolerance, {}) then
      core.raise(format("verify: element %d of a scan is %s on %s, but from the one before it the interpreter gives "
        .. "%s: is the function associative?", before + k, show(got), task.device.id, show(want)))
    end
  end
end

return verify
