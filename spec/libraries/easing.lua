-- Easing curves by name, and tweens that move the fields of a table along them.
local easing = {}

local curves = {}

function curves.quad(t) return t * t end

function curves.cubic(t) return t * t * t end

function curves.sine(t) return 1 - math.cos(t * math.pi / 2) end

function curves.circle(t) return 1 - math.sqrt(1 - t * t) end

function curves.back(t, overshoot)
  overshoot = overshoot or 1.7
  return t * t * ((overshoot + 1) * t - overshoot)
end

function curves.elastic(t, period)
  if t == 0 or t == 1 then return t end
  period = period or 0.3
  return 2 ^ (10 * (t - 1)) * math.cos((t - 1) * 2 * math.pi / period)
end

local HOPS = { { width = 0.1, height = 0.02 }, { width = 0.2, height = 0.08 }, { width = 0.35, height = 0.25 } }

function curves.bounce(t)
  local start = 0
  for _, hop in ipairs(HOPS) do
    if t < start + hop.width then
      local across = (t - start) / hop.width
      return 4 * hop.height * across * (1 - across)
    end
    start = start + hop.width
  end
  local left = (1 - t) / (1 - start)
  return 1 - left * left
end

local function reversed(curve)
  return function(t, ...) return 1 - curve(1 - t, ...) end
end

local function joined(first, second)
  return function(t, ...)
    if t < 0.5 then return first(2 * t, ...) / 2 end
    return (1 + second(2 * t - 1, ...)) / 2
  end
end

easing.curves = { linear = function(t) return t end }
for name, curve in pairs(curves) do
  easing.curves["in_" .. name] = curve
  easing.curves["out_" .. name] = reversed(curve)
  easing.curves["in_out_" .. name] = joined(curve, reversed(curve))
end

local function resolve(curve)
  if type(curve) == "function" then return curve end
  return assert(easing.curves[curve], "no curve is named " .. tostring(curve))
end

function easing.ease(curve, t, from, to, ...)
  t = math.max(0, math.min(1, t))
  return from + (to - from) * resolve(curve)(t, ...)
end

local Tween = {}
Tween.__index = Tween

function easing.tween(subject, goal, duration, curve)
  assert(duration > 0, "the duration must be positive, not " .. duration)
  local start = {}
  for key in pairs(goal) do start[key] = subject[key] end
  return setmetatable({
    subject = subject, start = start, goal = goal, duration = duration, clock = 0, curve = resolve(curve or "linear"),
  }, Tween)
end

-- Returns whether the tween has finished.
function Tween:update(elapsed)
  self.clock = math.min(self.clock + elapsed, self.duration)
  for key, goal in pairs(self.goal) do
    self.subject[key] = easing.ease(self.curve, self.clock / self.duration, self.start[key], goal)
  end
  return self.clock >= self.duration
end

return easing
