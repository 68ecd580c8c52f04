-- uniform(gpu, shape, seed) makes the workloads' data: f32 in [0, 1), the same as peers/workloads.h makes.
return function(gpu, shape, seed)
  return gpu.generate(shape, function(i, j)
    local h = (i * 8192 + (j or 0) + seed * 0x632BE59BD9B4E019) * 0x9E3779B97F4A7C15
    h = (h ~ (h >> 30)) * 0xBF58476D1CE4E5B9
    h = (h ~ (h >> 27)) * 0x94D049BB133111EB
    return ((h ~ (h >> 31)) >> 40) / (1 << 24)
  end, { dtype = "f32" }):eval()
end
