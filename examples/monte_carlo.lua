-- Prices a European call option by simulating the share's path month by month, and compares that with the formula of
-- Black and Scholes. No path is stored.
--   lua5.4 examples/monte_carlo.lua [PATHS [BATCHES]]
local gpu = require "gpu"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "cli.lua")

local paths, batches = cli.arguments(arg, { "PATHS", 1e5 }, { "BATCHES", 20 })
local SPOT, STRIKE, RATE, VOLATILITY, YEARS, STEPS = 100, 105, 0.05, 0.2, 1, 12
local discount = math.exp(-RATE * YEARS)

-- On the device each element has its own stream of math.random.
local function normal() return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random()) end

local function simulate()
  local price, dt = SPOT, YEARS / STEPS
  for _ = 1, STEPS do
    price = price * math.exp((RATE - VOLATILITY ^ 2 / 2) * dt + VOLATILITY * math.sqrt(dt) * normal())
  end
  local payoff = discount * math.max(price - STRIKE, 0.0)
  return gpu.vec(payoff, payoff ^ 2)
end

local sums = gpu.vec(0, 0)
for batch in cli.progress("batch", batches) do
  sums = sums + gpu.generate(paths, simulate, { seed = batch }):sum()
end
local mean, mean_square = (sums / (paths * batches)):unpack()

local function below(x) return gpu.erfc(-x / math.sqrt(2)) / 2 end -- the normal distribution
local spread = VOLATILITY * math.sqrt(YEARS)
local d = math.log(SPOT / (STRIKE * discount)) / spread + spread / 2

print(("simulated:      %.4f"):format(mean))
print(("standard error: %.4f"):format(math.sqrt((mean_square - mean ^ 2) / (paths * batches))))
print(("Black-Scholes:  %.4f"):format(SPOT * below(d) - STRIKE * discount * below(d - spread)))
