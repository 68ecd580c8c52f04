-- The peers, and what is asked of each row.
local PEERS = {
  native = "CUDA C", cub = "CUB", unfused = "CUDA C, `-fmad=false`", torch = "torch.compile", cupy = "CuPy",
  context = "a bare context", c = "C with OpenMP", lua = "plain Lua", luajit = "LuaJIT",
  copy = "a copy of the grid", cublas = "cuBLAS", cufft = "cuFFT",
}

local function against_our(row, other, target)
  return { row, cuda = { "cuda", target, other }, opencl = { "opencl", nil, other }, cpu = { "cpu", nil, other } }
end

-- Our time may be at most this multiple of the peer's: on CUDA, and on a GPU's OpenCL against our CUDA.
-- A third item names the peer's row, where that is another.
local TIMES = {
  { "saxpy", cuda = { "native", 1.05 }, opencl = { "cuda", 1.15 } },
  { "sum", cuda = { "cub", 1.05 }, opencl = { "cuda", 1.15 } },
  { "fused", cuda = { "torch", 1.0 }, opencl = { "cuda", 1.15 } },
  { "black-scholes", cuda = { "torch", 1.15 }, opencl = { "cuda", 1.15 } },
  { "mandelbrot", cuda = { "unfused", 1.05 }, opencl = { "cuda", 1.15 } },
  { "nbody", cuda = { "native", 1.1 }, opencl = { "cuda", 1.15 } },
  { "fast black-scholes", cuda = { "torch", 0.95, "black-scholes" }, opencl = { "cuda" } },
  { "fast nbody", cuda = { "torch", 0.8, "nbody" }, opencl = { "cuda" } },
  { "nbody of objects", cuda = { "cuda", 1.1, "nbody" }, opencl = { "cuda" } },
  { "path tracer", cuda = { "lua" }, opencl = { "cuda" }, translate = 100 },
  { "1000 launches", cuda = { "native", 1.3 }, opencl = { "cuda" } },
  { "list round trip", cuda = { "cupy", 0.5 }, opencl = { "cuda" } },
  { "stencil", cuda = { "copy", 1.3 }, opencl = { "cuda", 1.15 } },
  { "scan", cuda = { "cub", 1.15 }, opencl = { "cuda", 1.5 } },
  { "filter", cuda = { "cub", 1.15 }, opencl = { "cuda", 1.5 } },
  { "sort", cuda = { "cub", 1.25 }, opencl = { "cuda", 1.5 } },
  { "histogram", cuda = { "cub", 1.25 }, opencl = { "cuda", 1.5 } },
  { "matmul", cuda = { "cublas", 1.05 }, opencl = { "cuda" } },
  { "matmul in Lua", cuda = { "cublas", 1.6, "matmul" }, opencl = { "cuda" } },
  { "fft", cuda = { "cufft", 2 }, opencl = { "cuda" } },
  { "fft in Lua", cuda = { "cufft", 4, "fft" }, opencl = { "cuda" } },
  { "lookup", cuda = { "native", 1.15 }, opencl = { "cuda" } },
  { "hash", cuda = { "native", 1.15 }, opencl = { "cuda" } },
  { "sparse product", cuda = { "native", 1.15 }, opencl = { "cuda" } },
  { "diffusion", cuda = { "native", 1.15 }, opencl = { "cuda" } },
  { "record sort", cuda = { "cub", 1.15 }, opencl = { "cuda" } },
  { "tiled transpose", cuda = { "unfused", 1.1 }, opencl = { "cuda" } },
  { "tiled product", cuda = { "unfused", 1.1 }, opencl = { "cuda" } },
  { "fast tiled product", cuda = { "native", 1.1 }, opencl = { "cuda" } },
  { "pinned upload", cuda = { "native", 1 / 0.9 }, opencl = { "cuda" } },
  { "pipeline on one stream" },
  against_our("pipeline on two streams", "pipeline on one stream", 0.75),
  against_our("events", "wall clock"),
  against_our("profiled kernels", "wall clock"),
  { "500 lines", translate = 100 },
  { "start, warm cache", cuda = { "context", 1.15 } },
  { "start, cold cache", cuda = { "cupy", 0.6 } },
  { "soak" },
  -- These show only a failure.
  { "checks" }, { "break even" }, { "scratch" }, { "growth" }, { "pipeline" }, { "memory" },
}

-- On a CPU, our time may be at most these multiples of the peers', and of our own on the row `like`, whose peers serve
-- where a row has none. It must also be under LuaJIT's, unless the row `marshals`.
local CPU = {
  { "saxpy", c = 1.2 }, { "sum", c = 1.2 }, { "fused", c = 1.2 },
  { "black-scholes", c = 1.7 }, -- PoCL 3.1's `log` is scalar
  { "mandelbrot", c = 1.2 }, { "nbody", c = 1.2 },
  { "fast black-scholes", like = "black-scholes" }, { "fast nbody", like = "nbody" },
  { "nbody of objects", like = "nbody", ours = 1.1 }, { "path tracer", peers_row = "small path tracer" },
  { "1000 launches" }, { "list round trip", marshals = true, lua = 3 },
  { "stencil", c = 1.2 }, { "scan" }, { "filter" }, { "sort" }, { "histogram" },
  { "matmul" }, { "matmul in Lua", like = "matmul" }, { "fft" }, { "fft in Lua", like = "fft" },
  { "lookup" }, { "hash" }, { "sparse product" }, { "diffusion" }, { "record sort" },
}

return { peers = PEERS, times = TIMES, cpu = CPU, translate_ms = 5, checks = 1.05, memory = 1.1 }
