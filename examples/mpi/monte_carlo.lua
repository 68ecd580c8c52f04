-- Prices an option on a stock's average price by simulating its paths. Each path has a random stream of its own,
-- whichever rank it is on, so the output is the same at any number of ranks.
--   mpirun -np 4 lua5.4 examples/mpi/monte_carlo.lua [PATHS]
local cluster = require "gpu.mpi"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "../cli.lua")

local paths = cli.arguments(arg, { "PATHS", 1000000 })
local SPOT, STRIKE, RATE, VOLATILITY, MONTHS = 100, 100, 0.05, 0.2, 12

local function normal()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

local payoffs = cluster.generate(paths, function()
  local price, total = SPOT, 0
  for _ = 1, MONTHS do
    price = price * math.exp((RATE - VOLATILITY ^ 2 / 2) / MONTHS + VOLATILITY / math.sqrt(MONTHS) * normal())
    total = total + price
  end
  return math.exp(-RATE) * math.max(total / MONTHS - STRIKE, 0.0)
end, { seed = 1 }):eval()

local price, deviation = payoffs:mean(), math.sqrt(payoffs:var() / paths)
local paying = payoffs:count(function(payoff) return payoff > 0 end)
if cluster.rank == 0 then
  print(("price: %.4f +- %.4f"):format(price, deviation))
  print(("%d of %d paths pay"):format(paying, paths))
end
