-- Finds clusters among points by Lloyd's k-means. The points and the centres never leave the device.
--   lua5.4 examples/kmeans.lua [POINTS [ROUNDS]]
local gpu = require "gpu"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "cli.lua")

local CLUSTERS = 5
local count, rounds = cli.arguments(arg, { "POINTS", 1e6, least = CLUSTERS }, { "ROUNDS", 20, least = 0 })

-- Clouds round the corners of a pentagon.
local dx, dy = gpu.random(count, { seed = 1, normal = true }), gpu.random(count, { seed = 2, normal = true })
local points = gpu.map(dx, dy, function(x, y, i)
  local angle = 2 * math.pi * i / CLUSTERS
  return gpu.vec(4 * math.cos(angle) + x, 4 * math.sin(angle) + y)
end, { index = true })

local centres = points:slice(1, CLUSTERS):copy()

local function nearest_centre(point)
  local nearest, least = 1, math.huge
  for k, centre in ipairs(centres) do
    local distance = (point - centre):length()
    if distance < least then nearest, least = k, distance end
  end
  return nearest
end

local function alone(point) return { sum = point, size = 1 } end
local function together(a, b) return { sum = a.sum + b.sum, size = a.size + b.size } end
local function mean(cluster) return cluster.sum / cluster.size end

for _ in cli.progress("round", rounds) do
  local labels, clusters = gpu.reduce_by(points:map(nearest_centre), points:map(alone), together)
  centres:scatter(labels, clusters:map(mean)) -- a centre that has no points stays where it is
end

for k, centre in ipairs(centres) do
  print(("centre %d: %9.6f %9.6f"):format(k, centre.x, centre.y))
end
