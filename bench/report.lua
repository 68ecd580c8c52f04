-- Turns records on stdin into Markdown tables. A record is a line of four fields separated by tabs: who measured,
-- the row, the quantity, and its value. Numbers separated by spaces, or in repeated records, are samples.
local OURS = { { "cuda", "CUDA" }, { "opencl", "OpenCL" }, { "cpu", "OpenCL on the CPU" } }
local PEERS = {
  native = "CUDA C", cub = "CUB", unfused = "CUDA C, `-fmad=false`", torch = "torch.compile", cupy = "CuPy",
  context = "a bare context", c = "C with OpenMP", lua = "plain Lua", copy = "a copy of the grid",
  cublas = "cuBLAS", cufft = "cuFFT",
}

local function against_our(row, other, target)
  return { row, cuda = { "cuda", target, other }, opencl = { "opencl", nil, other }, cpu = { "cpu", nil, other } }
end

-- Our time may be at most this multiple of the peer's: on CUDA, on a CPU, and on a GPU's OpenCL against our CUDA.
-- A third item names the peer's row, where that is another.
local TARGETS = {
  { "saxpy", cuda = { "native", 1.05 }, cpu = { "c", 1.2 }, opencl = { "cuda", 1.15 } },
  { "sum", cuda = { "cub", 1.05 }, cpu = { "c", 1.2 }, opencl = { "cuda", 1.15 } },
  { "fused", cuda = { "torch", 1.0 }, cpu = { "c", 1.2 }, opencl = { "cuda", 1.15 } },
  { "black-scholes", cuda = { "torch", 1.15 }, cpu = { "c", 1.7 }, opencl = { "cuda", 1.15 } },
  { "mandelbrot", cuda = { "unfused", 1.05 }, cpu = { "c", 1.2 }, opencl = { "cuda", 1.15 } },
  { "nbody", cuda = { "native", 1.1 }, cpu = { "c", 1.2 }, opencl = { "cuda", 1.15 } },
  { "nbody of objects", cuda = { "cuda", 1.1, "nbody" }, cpu = { "cpu", 1.1, "nbody" }, opencl = { "cuda" } },
  { "path tracer", cuda = { "lua" }, cpu = { "lua", nil, "small path tracer" }, opencl = { "cuda" }, translate = 100 },
  { "1000 launches", cuda = { "native", 1.3 }, opencl = { "cuda" } },
  { "list round trip", cuda = { "cupy", 0.5 }, cpu = { "lua", 3 }, opencl = { "cuda" } },
  { "stencil", cuda = { "copy", 1.3 }, cpu = { "c", 1.2 }, opencl = { "cuda", 1.15 } },
  { "scan", cuda = { "cub", 1.15 }, opencl = { "cuda", 1.5 } },
  { "filter", cuda = { "cub", 1.15 }, opencl = { "cuda", 1.5 } },
  { "sort", cuda = { "cub", 1.25 }, opencl = { "cuda", 1.5 } },
  { "histogram", cuda = { "cub", 1.25 }, opencl = { "cuda", 1.5 } },
  { "matmul", cuda = { "cublas", 1.05 }, opencl = { "cuda" } },
  { "matmul in Lua", cuda = { "cublas", 1.6, "matmul" }, opencl = { "cuda" } },
  { "fft", cuda = { "cufft", 2 }, opencl = { "cuda" } },
  { "fft in Lua", cuda = { "cufft", 4, "fft" }, opencl = { "cuda" } },
  { "scratch" }, { "growth" }, -- show failures
  { "tiled transpose", cuda = { "unfused", 1.1 }, opencl = { "cuda" } },
  { "tiled product", cuda = { "unfused", 1.1 }, opencl = { "cuda" } },
  { "fast tiled product", cuda = { "native", 1.1 }, opencl = { "cuda" } },
  { "pinned upload", cuda = { "native", 1 / 0.9 }, opencl = { "cuda" } },
  { "pipeline on one stream" },
  against_our("pipeline on two streams", "pipeline on one stream", 0.75),
  against_our("events", "wall clock"),
  against_our("profiled kernels", "wall clock"),
  { "pipeline" }, -- shows a failure
  { "500 lines", translate = 100 },
  { "start, warm cache", cuda = { "context", 1.15 } },
  { "start, cold cache", cuda = { "cupy", 0.6 } },
}
local TRANSLATE_MS, MEMORY_MARGIN = 5, 1.1

-- The most scratch, as a share of the data; how many times larger the larger size is, and the work with it.
local COSTS = {
  { "stencil", nil, 10, 10 }, { "scan", 0.05, 10, 10 }, { "filter", 0.05, 10, 10 }, { "sort", 1.25, 10, 10 },
  { "histogram", 0.05, 10, 10 }, { "matmul", nil, 10, 10 ^ 1.5 }, { "fft", nil, 16, 16 * 27 / 23 },
}
local GROWTH_MARGIN = 1.1

local records, measured = {}, {}
for line in io.lines() do
  local key, value = line:match("^([^\t]+\t[^\t]+\t[^\t]+)\t(.*)$")
  if key then
    records[key] = records[key] or {}
    table.insert(records[key], value)
    measured[key:match("^[^\t]+")] = true
  end
end

local function text(who, row, quantity) return (records[who .. "\t" .. row .. "\t" .. quantity] or {})[1] end

local function samples(who, row, quantity)
  local numbers = {}
  for word in table.concat(records[who .. "\t" .. row .. "\t" .. quantity] or {}, " "):gmatch("%S+") do
    numbers[#numbers + 1] = tonumber(word)
  end
  return numbers
end

local function median_and_mean(who, row, quantity)
  local times, total = samples(who, row, quantity or "ms"), 0
  if #times == 0 then return nil end
  table.sort(times)
  for _, ms in ipairs(times) do total = total + ms end
  return (times[(#times + 1) // 2] + times[#times // 2 + 1]) / 2, total / #times
end

local function figure(x) return x and (x < 1000 and "%.4g" or "%.0f"):format(x) or "" end
local function verdict(holds) return holds and "yes" or "**no**" end
local function print_row(cells) print("| " .. table.concat(cells, " | ") .. " |") end

local function print_header(cells)
  print()
  print_row(cells)
  print(("|---"):rep(#cells) .. "|")
end

local function print_time(who, entry)
  local row, peer, target, peer_row = entry[1], table.unpack(entry[who] or {}, 1, 3)
  local median, mean = median_and_mean(who, row)
  local result = text(who, row, "check")
  if not median and not result then return end
  local peer_median = peer and median_and_mean(peer, peer_row or row)
  local ratio = median and peer_median and median / peer_median
  local translate, limit = median_and_mean(who, row, "translate ms"), entry.translate or TRANSLATE_MS
  print_row {
    row, figure(median), figure(mean), peer and (PEERS[peer] or "our " .. (peer_row or "CUDA")) or "",
    peer and not peer_median and "missing" or figure(peer_median),
    ratio and (ratio < 0.1 and ("1 / %.0f"):format(1 / ratio) or ("%.3f"):format(ratio)) or "",
    figure(target), ratio and target and verdict(ratio <= target) or "",
    translate and ("%.2f (%s%d)"):format(translate, translate < limit and "" or "**over** ", limit) or "", result or "",
  }
end

local function print_times(who)
  print_header {
    "workload", "median ms", "mean ms", "peer", "peer's median", "ratio", "at most", "holds",
    "translation ms (limit)", "result",
  }
  for _, entry in ipairs(TARGETS) do print_time(who, entry) end
  print_time(who, { "memory" })
  print_time(who, { "soak" })
end

local function print_memory(who)
  local needed = samples(who, "fused chain", "inputs and output")[1]
  if not needed then return end
  local function compare(name, measure, bytes, baseline, base_bytes)
    print_row {
      name, measure, figure(bytes / 2 ^ 20), baseline, figure(base_bytes / 2 ^ 20), ("%.3f"):format(bytes / base_bytes),
      figure(MEMORY_MARGIN), verdict(bytes <= MEMORY_MARGIN * base_bytes),
    }
  end
  print_header { "memory", "measure", "peak MiB", "against", "MiB", "ratio", "at most", "holds" }
  for _, measure in ipairs { "bytes_live", "bytes_reserved" } do
    compare("fused chain", measure, samples(who, "fused chain", measure)[1], "inputs and output", needed)
  end
  for _, loop in ipairs { "loop of small arrays", "loop of large arrays" } do
    for _, measure in ipairs { "bytes_live", "bytes_reserved", "host RSS" } do
      local first_half, second_half = table.unpack(samples(who, loop, measure))
      if second_half then compare(loop .. ", second half", measure, second_half, "its first half", first_half) end
    end
  end
end

local function print_soak(who)
  if not text(who, "soak", "host RSS") then return end
  print_header { "soak: MiB after operations", "200,000", "400,000", "600,000", "800,000", "1,000,000" }
  for _, measure in ipairs { "host RSS", "Lua's heap", "bytes_live", "bytes_reserved", "bytes_pinned", "nvidia-smi" } do
    local cells = { measure }
    for _, bytes in ipairs(samples(who, "soak", measure)) do cells[#cells + 1] = ("%.2f"):format(bytes / 2 ^ 20) end
    if #cells > 1 then print_row(cells) end
  end
end

local function print_costs(who)
  if not (text(who, "scan", "scratch") or text(who, "smaller scan", "ms")) then return end
  print_header { "algorithm", "scratch / data", "at most", "holds", "size grows", "time grows", "at most", "holds" }
  for _, entry in ipairs(COSTS) do
    local row, most_scratch, size, work = table.unpack(entry, 1, 4)
    local scratch = samples(who, row, "scratch")[1]
    local smaller, larger = median_and_mean(who, "smaller " .. row), median_and_mean(who, "larger " .. row)
    local growth = smaller and larger and larger / smaller
    print_row {
      row, scratch and ("%.3f"):format(scratch) or "", figure(most_scratch),
      scratch and verdict(scratch <= most_scratch) or "", figure(size), figure(growth), figure(GROWTH_MARGIN * work),
      growth and verdict(growth <= GROWTH_MARGIN * work) or "",
    }
  end
end

local function print_peers()
  print_header { "workload", "peer", "median ms", "mean ms" }
  for _, target in ipairs(TARGETS) do
    for _, device in ipairs { "cuda", "cpu" } do
      local peer = target[device] and target[device][1]
      if PEERS[peer] and text(peer, target[1], "ms") then
        local median, mean = median_and_mean(peer, target[1])
        print_row { target[1], PEERS[peer], figure(median), figure(mean) }
      end
    end
  end
end

for _, ours in ipairs(OURS) do
  local who, title = table.unpack(ours)
  if measured[who] then
    print(("### %s: %s"):format(title, text(who, "machine", "name")))
    print_times(who)
    print_costs(who)
    print_memory(who)
    print_soak(who)
    print()
  end
end
if not (measured.cuda or measured.cpu) then print_peers() end
