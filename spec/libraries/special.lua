-- Special functions, with the root finding and quadrature that go with them.
local special = { verbose = false }

local abs, exp, log, pi = math.abs, math.exp, math.log, math.pi

local EPSILON, MOST_TERMS = 1e-15, 300

local function check_number(value, name)
  assert(type(value) == "number", "expected a number for " .. name .. ", got " .. type(value))
end

local function report(...)
  if special.verbose then io.stderr:write(string.format(...), "\n") end
end

-- The coefficients start with the constant term.
function special.polynomial(x, ...)
  local coefficients, sum = { ... }, 0
  for i = #coefficients, 1, -1 do sum = sum * x + coefficients[i] end
  return sum
end

function special.log_gamma(x)
  check_number(x, "x")
  assert(x > 0, "log_gamma needs a positive argument, got " .. x)
  local product = 1
  while x < 15 do product, x = product * x, x + 1.0 end
  local correction = special.polynomial(1 / (x * x), 1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188) / x
  return (x - 0.5) * log(x) - x + log(2 * pi) / 2 + correction - log(product)
end

function special.gamma(x)
  assert(x > 0 or x % 1 ~= 0, string.format("gamma has a pole at %g", x))
  if x < 0.5 then return pi / (math.sin(pi * x) * special.gamma(1 - x)) end
  return exp(special.log_gamma(x))
end

function special.beta(a, b) return exp(special.log_gamma(a) + special.log_gamma(b) - special.log_gamma(a + b)) end

local function sum_series(next_term)
  local sum = 0
  for n = 0, MOST_TERMS do
    local term = next_term(n)
    sum = sum + term
    if abs(term) <= EPSILON * abs(sum) then
      report("converged after %d terms", n)
      return sum
    end
  end
  error("no convergence after " .. MOST_TERMS .. " terms")
end

-- The regularised lower incomplete gamma function.
function special.gamma_p(a, x)
  assert(x >= 0, ("x must not be negative, got %s"):format(x))
  if x == 0 then return 0 end
  local term = 1
  local sum = sum_series(function(n)
    term = term * (n == 0 and 1 or x) / (a + n)
    return term
  end)
  return sum * exp(a * log(x) - x - special.log_gamma(a))
end

function special.erf(x) return (x < 0 and -1 or 1) * special.gamma_p(0.5, x * x) end

function special.legendre(n, x)
  assert(math.type(n) == "integer" and n >= 0, "bad degree: " .. tostring(n))
  local p = { [0] = 1, x }
  for k = 2, n do p[k] = ((2 * k - 1) * x * p[k - 1] - (k - 1) * p[k - 2]) / k end
  return p[n]
end

function special.binomial(n, k)
  if k == 0 then return 1 end
  return special.binomial(n - 1, k - 1) * n // k
end

-- A root between the bounds, or nil and the reason.
function special.bisect(f, low, high, options)
  local tolerance = options and options.tolerance or 1e-12
  if f(low) * f(high) > 0 then return nil, "the root is not bracketed" end
  while high - low > tolerance do
    local middle = (low + high) / 2
    if f(low) * f(middle) <= 0 then high = middle else low = middle end
  end
  return (low + high) / 2
end

-- Adaptive Simpson quadrature.
function special.integrate(f, from, to, tolerance)
  local function simpson(a, b) return (b - a) / 6 * (f(a) + 4 * f((a + b) / 2) + f(b)) end
  local function refine(a, b, whole, allowed)
    local middle = (a + b) / 2
    local left, right = simpson(a, middle), simpson(middle, b)
    if abs(left + right - whole) <= 15 * allowed then return left + right end
    return refine(a, middle, left, allowed / 2) + refine(middle, b, right, allowed / 2)
  end
  return refine(from, to, simpson(from, to), tolerance or 1e-6)
end

return special
