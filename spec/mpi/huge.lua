-- Runs on two ranks: sends rank 1 more bytes than an int counts, and checks every element.
local cluster = require "gpu.mpi"
local gpu = require "gpu"

local ROWS = (1 << 28) + 1001 -- of 8 bytes, for each rank

local function pattern(i) return i * 0x9E3779B97F4A7C15 end

local numbers = cluster.spread(cluster.rank == 0 and gpu.generate(2 * ROWS, pattern) or nil)
local bytes = cluster.stats()[cluster.rank == 0 and "bytes_sent" or "bytes_received"]
assert(bytes > 1 << 31, bytes)
assert(numbers:map(function(x, i) return x == pattern(i) end, { index = true }):count() == 2 * ROWS)
print(("rank %d of %d: %d bytes"):format(cluster.rank, cluster.size, bytes))
