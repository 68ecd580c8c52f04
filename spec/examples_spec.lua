-- The gallery. spec/algorithms/examples_spec.lua has the programs that sort and group, and spec/manual_spec.lua has
-- julia.lua.
local gpu = require "gpu"
local image = require "gpu.image"
local check = require "spec.support.check"
local process = require "spec.support.process"
local scratch = require "spec.files.scratch"
local script = require "spec.support.script"

local quote, sequence = process.quote, check.sequence

local function grid(height, width, f)
  return sequence(height, function(i) return sequence(width, function(j) return f(i, j) end) end)
end

local files, folder
setup(function()
  files = scratch()
  folder = files.folder
end)
teardown(function() files:remove() end)

describe("examples/mandelbrot.lua", function()
  it("draws the set dark, and its border bright", function()
    local _, output = script.example("mandelbrot", 48, folder .. "/set.png")
    local picture, dark, brightest = image.load(folder .. "/set.png"), 0, 0
    assert.same({ 48, 48, 3 }, picture.shape)
    for red, green, blue in picture:tobytes():gmatch "(.)(.)(.)" do
      if red .. green .. blue == "\5\8\20" then dark = dark + 1 end
      brightest = math.max(brightest, red:byte())
    end
    assert.matches(dark .. " of 2304 points", output, 1, true)
    assert.equal(255, brightest)
  end)

  it("prints its device, its result and its speed-up when it is alone, even without gpu.image", function()
    local lacking = quote [[package.preload["gpu.image"] = function() error("not built", 0) end]]
    local ran, output = process.run(("cp examples/mandelbrot.lua %s && cd %s && %s -e %s mandelbrot.lua 48")
      :format(quote(folder), quote(folder), process.lua(), lacking))
    assert.is_true(ran, output)
    assert.truthy(output:find(gpu.device().name, 1, true))
    assert.matches("[1-9]%d* of 2304 points", output)
    assert.matches("speed%-up: +%d+%.%dx", output)
    assert.matches("picture: +none: not built", output)
  end)
end)

describe("examples/path_tracer.lua", function()
  it("writes a picture with sky above and tiles below", function()
    script.example("path_tracer", folder .. "/scene.png", 32, 2)
    local picture = image.load(folder .. "/scene.png")
    local pixels = picture:tobytes()
    assert.same({ 18, 32, 3 }, picture.shape)
    assert.is_true(pixels:byte(1) > 230 and pixels:byte(-3) < 230)
  end)

  it("joins its bands into the picture that plain Lua draws #compiled", function()
    local scene, view = require "examples.tracer", { width = 16, height = 9, samples = 48, bounces = 8 }
    script.example("path_tracer", folder .. "/bands.png", view.width, 1100) -- on a CPU, bands of 7 rows and of 2
    math.randomseed(1)
    for row, pixels in ipairs(image.load(folder .. "/bands.png"):totable()) do
      local gap = 0
      for column, pixel in ipairs(pixels) do gap = gap + math.abs(pixel[1] - scene:pixel(row, column, view)) end
      assert.is_true(gap / view.width < 8, ("row %d is off by %g"):format(row, gap / view.width))
    end
  end)
end)

describe("examples/life.lua", function()
  it("ends with the cells that plain Lua does", function()
    local side = 21
    local function after(generations)
      local alive = script.example("life", side, generations, folder .. "/life.png")[1]
      local picture = image.load(folder .. "/life.png"):totable()
      return grid(side, side, function(i, j) return picture[i][j][1] == 255 and 1 or 0 end), alive
    end
    local cells, population = after(0), 0
    for _ = 1, 5 do
      local old = cells
      population = 0
      cells = grid(side, side, function(i, j)
        local neighbours = -old[i][j]
        for k = 0, 8 do neighbours = neighbours + old[(i + k // 3 - 2) % side + 1][(j + k % 3 - 2) % side + 1] end
        local cell = neighbours == 3 and 1 or neighbours == 2 and old[i][j] or 0
        population = population + cell
        return cell
      end)
    end
    assert.is_true(population > 0)
    assert.same({ cells, population }, { after(5) })
  end)
end)

describe("examples/image_pipeline.lua", function()
  local height, width = 9, 13

  local function convolved(rows, down, across)
    local reach = #down // 2 + 1
    return grid(height, width, function(i, j)
      local sum = 0
      for y, a in ipairs(down) do
        for x, b in ipairs(across) do
          sum = sum + a * b * rows[gpu.clamp(i + y - reach, 1, height)][gpu.clamp(j + x - reach, 1, width)]
        end
      end
      return sum
    end)
  end

  local function stages_of(grey)
    local sums = convolved(grey, { 1, 4, 6, 4, 1 }, { 1, 4, 6, 4, 1 })
    local blurred = grid(height, width, function(i, j) return sums[i][j] // 256 end)
    local dx, dy = convolved(blurred, { 1, 2, 1 }, { -1, 0, 1 }), convolved(blurred, { -1, 0, 1 }, { 1, 2, 1 })
    local edges = grid(height, width, function(i, j)
      return math.min(math.floor(math.sqrt(dx[i][j] ^ 2 + dy[i][j] ^ 2)), 255)
    end)
    local equalised = grid(height, width, function(i, j)
      local darker = 0
      grid(height, width, function(y, x) darker = darker + (edges[y][x] < edges[i][j] and 1 or 0) end)
      return 256 * darker // (height * width)
    end)
    return grid(2 * height, 2 * width, function(i, j)
      local stage = ({ grey, blurred, edges, equalised })[(i - 1) // height * 2 + (j - 1) // width + 1]
      return stage[(i - 1) % height + 1][(j - 1) % width + 1]
    end)
  end

  -- Each kind of PNG: a pixel made from a number, and its grey.
  for kind, pixel_of in pairs {
    grey = function(n) return n, n end,
    ["grey and alpha"] = function(n) return { 0, n }, 255 - n end,
    colour = function(n) return { n, 255 - n, 7 }, (299 * n + 587 * (255 - n) + 114 * 7) // 1000 end,
    ["colour and alpha"] = function(n) return { 255, 0, 0, n % 2 * 255 }, n % 2 == 0 and 255 or 76 end,
  } do
    it("gives the stages that plain Lua does, for " .. kind, function()
      local function source(part)
        return grid(height, width, function(i, j) return (select(part, pixel_of((i * i * 7 + j * i * 5) % 256))) end)
      end
      image.save(gpu.array(source(1), "u8"), folder .. "/in.png")
      script.example("image_pipeline", folder .. "/in.png", folder .. "/out.png")
      assert.same(stages_of(source(2)), image.load(folder .. "/out.png"):totable())
    end)
  end

  it("finds its own input from any folder #compiled", function()
    local ran, output = process.run(("example=$PWD/examples/image_pipeline.lua && cd %s && %s \"$example\"")
      :format(quote(folder), process.lua()))
    assert.is_true(ran, output)
    local rows, columns = table.unpack(image.load("docs/images/path_tracer.png").shape)
    assert.same({ 2 * rows, 2 * columns }, image.load(folder .. "/stages.png").shape)
  end)
end)

describe("examples/monte_carlo.lua", function()
  it("comes within its error of the known price", function()
    local simulated, standard_error, formula = table.unpack((script.example("monte_carlo", 2500, 4)))
    assert.equal(8.0214, formula)
    assert.near(13.2 / math.sqrt(10000), standard_error, 0.01)
    assert.near(formula, simulated, 3 * standard_error)
  end)
end)

describe("examples/tiled_product.lua", function()
  it("multiplies matrices that its tiles do not divide", function()
    finally(function() gpu.configure { debug = false } end)
    assert.equal("120.0\t120.0\n", select(2, script.example("tiled_product", 20)))
  end)
end)

describe("an example", function()
  for name, command_lines in pairs {
    conjugate_gradient = { "0" },
    image_pipeline = { "--help", "a.png b.png c.png" },
    kmeans = { "4", "10 -1" },
    life = { "2.5" },
    mandelbrot = { "big", "0", "1.5", "8 a.png b.png" },
    monte_carlo = { "many" },
    particles = { "1e99" },
    path_tracer = { "a.png 1" },
    tiled_product = { "''" },
  } do
    it("answers bad arguments with its usage: " .. name, function()
      for _, arguments in ipairs(command_lines) do
        local ran, output = process.run(("%s examples/%s.lua %s"):format(process.lua(), name, arguments))
        assert.is_false(ran)
        assert.matches("^usage: lua5.4 examples/" .. name .. ".lua %[[^\n]*%]\n$", output)
      end
    end)
  end

  it("shows progress on stderr only once it has run for a second, and clears it", function()
    local function stderr_of(seconds_a_turn)
      local program = ([[
        local now = 0
        require("gpu").clock = function() return now end
        for turn in dofile("examples/cli.lua").progress("turn", 9) do
          now = now + %g
          if turn == 6 then break end
        end]]):format(seconds_a_turn)
      return select(2, process.run(("%s -e %s >/dev/null"):format(process.lua(), quote(program))))
    end
    assert.equal("", stderr_of(0.1))
    assert.equal("\rturn 3 of 9\rturn 5 of 9\r           \r", stderr_of(0.5))
  end)
end)
