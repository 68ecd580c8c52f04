local gpu = require "gpu"
local check = require "spec.support.check"
local child = require "spec.runtime.child"

local shared, out = gpu.shared, gpu.out

-- One text in both languages. It starts with a byte order mark, and its lines end in CR LF.
local function sources(body)
  local function dress(head) return "\xEF\xBB\xBF" .. (head .. body):gsub("\n", "\r\n") end
  return {
    opencl = dress [[
      #define KERNEL kernel void
      #define PLAIN_KERNEL kernel void
      #define G global
      #define RESTRICT restrict
      #define ID(d, axis) get_global_id(d)
      #define SIZE(d, axis) get_global_size(d)
      #define OPENCL
    ]],
    cuda = dress [[
      #include <stdint.h>
      #include <cuda_runtime.h>
      #define KERNEL extern "C" __global__ void
      #define PLAIN_KERNEL __global__ void __launch_bounds__(512)
      #define G
      #define RESTRICT __restrict__
      #define ID(d, axis) ((size_t)blockIdx.axis * blockDim.axis + threadIdx.axis)
      #define SIZE(d, axis) ((size_t)gridDim.axis * blockDim.axis)
      typedef uint8_t uchar;
      typedef uint16_t ushort;
      typedef uint32_t uint;
      typedef size_t ulong;
    ]],
  }
end

local SOURCES = sources [[
  #define I ID(0, x)
  #define T float
  typedef double real;
  typedef float4 colour;
  typedef G const int *integers;
  typedef struct { float weight; int count; } Cell;
  enum Mode { OFF, ON };
  // KERNEL commented_out(G int *a) {}
  KERNEL scale(G double *RESTRICT o, /* read, (only) */ G const int *RESTRICT a, const T k) { o[I] = a[I] * k; }
  PLAIN_KERNEL add(G float *sum, G float *a, G const float *b) { sum[I] = a[I] + b[I]; }
  KERNEL scalars(G long *o, G double *r, char a, uchar b, short c, ushort d, int e, uint f, long g, ulong h,
                 float x, double y) {
    o[0] = a; o[1] = b; o[2] = c; o[3] = d; o[4] = e; o[5] = f; o[6] = g; o[7] = (long)h; r[0] = x; r[1] = y;
  }
  KERNEL vectors(G double *o, uchar2 a, float3 b, int4 c, double2 d) {
    o[0] = a.y; o[1] = b.x; o[2] = b.z; o[3] = c.w; o[4] = d.y;
  }
  KERNEL swap(G float3 *v) { float x = v[I].x; v[I].x = v[I].z; v[I].z = x; }
  PLAIN_KERNEL own_types(G real *o, G const colour *c, integers n, G const Cell *cells, Cell cell, enum Mode mode,
                         real k) {
    o[I] = c[I].w * n[I] + cells[I].weight * cells[I].count + cell.count * mode + k;
  }
  KERNEL positions(G int *o, G size_t *sizes) {
    o[(ID(2, z) * SIZE(1, y) + ID(1, y)) * SIZE(0, x) + I] += 1;
    if (I + ID(1, y) + ID(2, z) == 0) { sizes[0] = SIZE(0, x); sizes[1] = SIZE(1, y); sizes[2] = SIZE(2, z); }
  }
  KERNEL bytes(G uchar *is_upper, G const char *text) { is_upper[I] = text[I] < 'a'; }
  KERNEL widen(G float4 *wide, G const float *a) { wide[I].w = a[I]; }
  KERNEL nothing(int unused) {}
  #ifdef OPENCL
  kernel void reverse(global float *a, local uchar *flags, local float *tile) {
    size_t me = get_local_id(0), last = get_local_size(0) - 1;
    flags[me] = 1; tile[me] = a[I];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[I] = tile[last - me] + flags[last - me];
  }
  kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fours(global int *o, constant int16 *table, float8 v) {
    o[I] = get_local_size(0) + table[0].sf + v.s7;
  }
  kernel void picture(read_only image2d_t image) {}
  #else
  __global__ void reverse(float *a) {
    extern __shared__ uchar flags[];
    unsigned me = threadIdx.x, last = blockDim.x - 1;
    float *tile = (float *)(flags + (blockDim.x + 3) / 4 * 4);
    flags[me] = 1; tile[me] = a[I];
    __syncthreads();
    a[I] = tile[last - me] + flags[last - me];
  }
  #endif
]]

local function count_up(n) return check.sequence(n, function(i) return i end) end

describe("a hand-written program #compiled", function()
  local program
  local is_cuda = gpu.device().backend == "cuda"
  lazy_setup(function() program = gpu.program(SOURCES) end)

  it("has its kernels as fields", function()
    assert.is_function(program.scale)
    assert.is_nil(program.commented_out)
    assert.matches("^gpu.program: add, bytes, ", tostring(program))
    assert.equal(1, check.counted("launches", function() program.nothing({ size = 1 }, 0) end))
  end)
  it("runs a kernel that has no parameters, or says that the driver cannot", function()
    local built, bare = pcall(gpu.program, sources "KERNEL bare() {}")
    if not built then return assert.matches("no parameters: give it one", bare) end
    assert.equal(1, check.counted("launches", function() bare.bare { size = 1 } end))
  end)
  it("takes one text in the device's language", function()
    assert.same({ 6 }, gpu.program(SOURCES[gpu.device().backend]).scale(out("f64", 1), { 3 }, 2):totable())
  end)
  it("takes every scalar type", function()
    local whole = { -128, 255, -32768, 65535, -(1 << 31), (1 << 32) - 1, math.mininteger, -1 }
    local o, r = program.scalars({ size = 1 }, out("i64", 8), out("f64", 2), -128, 255.0, -32768, 65535, -(1 << 31),
      (1 << 32) - 1, math.mininteger, -1, 0.1, 0.1)
    check.identical({ whole, { check.f32(0.1), 0.1 } }, { o:totable(), r:totable() })
    o, r = program.scalars({ size = 1 }, out("i64", 8), out("f64", 2), 0, 0, 0, 0, 0, 0, 0, 0x1p63, (1 << 24) + 1, 3)
    check.identical({ math.mininteger, 0x1p24, 3.0 }, { o[8], r[1], r[2] })
  end)
  it("takes vectors as lists or as gpu.vec", function()
    local o = out("f64", 5)
    assert.same({ 2, 3, 5, 9, 0.1 },
      program.vectors({ size = 1 }, o, { 1, 2 }, gpu.vec(3, 4, 5), { 6, 7, 8, 9 }, { x = 0, y = 0.1 }):totable())
    local points = { gpu.vec(1, 0.1, 3), { 4, 5, 6 } }
    program.swap(points)
    check.identical({ { x = 3.0, y = 0.1, z = 1.0 }, { 6.0, 5, 4.0 } }, points)
  end)
  it("sees through typedefs, structs and enums", function()
    local cells = gpu.frombytes(string.pack("fi4fi4", 0.5, 2, 1.5, 4), "u8")
    local colours = gpu.range(9):astype("f32"):slice(2, 9)
    assert.same({ 5 * 10 + 1 + 7.25, 9 * 20 + 6 + 7.25 },
      program.own_types(out("f64", 2), colours, { 10, 20 }, cells, string.pack("fi4", 0, 7), 1, 0.25):totable())
  end)
  it("takes strings and booleans as bytes", function()
    assert.same({ true, false, true }, program.bytes(out("bool", 3), "AbC"):totable())
  end)
  it("converts an array that it only reads", function()
    assert.same({ 2, 4, 6 }, program.scale(out("f64", 3), gpu.range(3), 2):totable())
  end)
  it("copies back what it changes in a table, and no more", function()
    local sum, a = { { 0, 0 }, { 0.1, 0 } }, { 1, 0.1, 0.1, 4 }
    program.add(sum, a, { 1, 0, 0, 1 })
    check.identical({ { { 2.0, check.f32(0.1) }, { 0.1, 5.0 } }, { 1, 0.1, 0.1, 4 } }, { sum, a })
    local both = { 1, 2 }
    program.add(both, both, both)
    assert.same({ 2, 4 }, both)
  end)
  it("reads and writes views at any offset", function()
    for _, first in ipairs { 1, 2, 33, 65, 129 } do
      local a = gpu.array(count_up(200), "f32")
      local view = a:slice(first, first + 3)
      program.add(view, view, a:slice(192, 195))
      local want = check.sequence(200, function(i) return i >= first and i < first + 4 and 2 * i + 192 - first or i end)
      assert.same(want, a:totable())
    end
  end)
  it("refuses a copy that would hide an overlap", function()
    local a = gpu.zeros(12, "f32")
    check.raises(function() program.widen({ size = 1 }, a:slice(2, 5), a:slice(1, 2)) end, "'wide'", "overlaps")
    a[1] = 3
    program.widen({ size = 1 }, a:slice(2, 5), a:slice(1, 1))
    assert.equal(3, a[5])
  end)
  it("leaves pending results and copies as they were", function()
    local a = gpu.array({ 1, 2, 3 }, "f32")
    local copy, pending, input = a:copy(), a * 2, a + 10
    a[1] = 5
    assert.equal(2, a[2])
    program.add(a, a, input)
    assert.same({ { 16, 14, 16 }, { 1, 2, 3 }, { 2, 4, 6 } }, { a:totable(), copy:totable(), pending:totable() })
    assert.equal(14, a[2])
  end)
  it("does not run on what a fault left", function()
    local faulty, target = gpu.map({ 1, 0 }, function(n) return 1 // n end, "i32"), gpu.array { 7.0, 7.0 }
    check.raises(function() program.scale(target, faulty, 1) end, "(element 2)")
    assert.same({ 7, 7 }, target:totable())
  end)
  it("runs exactly the size that it is given", function()
    for _, size in ipairs { { 1, 1, 1 }, { 257, 1, 1 }, { 4099, 1, 1 }, { 7, 11, 13 }, { 64, 6, 1 }, { 1, 1, 130 } } do
      local count = size[1] * size[2] * size[3]
      local visits, sizes = program.positions({ size = size }, out("i32", count + 1), out("i64", 3))
      assert.same({ size, check.sequence(count + 1, function(i) return i <= count and 1 or 0 end) },
        { sizes:totable(), visits:totable() })
    end
    local _, sizes = program.positions({ groups = { 2, 3 }, threads = { 4, 2 } }, out("i32", 48), out("i64", 3))
    assert.same({ 8, 6, 1 }, sizes:totable())
    assert.equal(0, check.counted("launches", function() assert.equal(0, #program.scale(out("f64", 0), {}, 1)) end))
  end)
  it("takes shared memory", function()
    local a = count_up(6)
    program.reverse({ size = 6, threads = 3 }, a, shared("u8", 3), shared("f32", 3))
    assert.same({ 4, 3, 2, 7, 6, 5 }, a)
    check.raises(function() program.reverse(a, shared("u8", 3), shared("f32", 1 << 30)) end, "at most")
  end)
  it("works on a stream, and is named in a profile", function()
    local stream, input, result = gpu.stream(), gpu.pinned(3, "i32"), nil
    input[2] = 4
    local report = gpu.profile(function()
      stream:run(function() result = program.scale(out("f64", 3), input, 2) end)
    end)
    assert.same({ 0, 8, 0 }, result:totable())
    assert.matches("scale", tostring(report))
  end)

  local cell, floats = string.pack("fi4", 0, 0), { 1, 2, 3, 4 }
  for words, call in pairs {
    ["scale: expected 3 arguments, got 2: #3 'k' (float) is missing"] = function() program.scale({ 1 }, { 1 }) end,
    ["expected 3 arguments, got 4"] = function() program.scale({ 1 }, { 1 }, 1, 1) end,
    ["with a dot"] = function() program:scale({ 1 }, { 1 }, 1) end,
    ["'o' (double *): expected f64 elements, got f32"] = function() program.scale(out("f32", 1), { 1 }, 1) end,
    ["'o' (double *): expected f64 elements, got i64: use"] = function() program.scale(gpu.array { 1 }, {}, 1) end,
    ["'o' (double *): expected an array, a table or gpu.out, got nil"] = function() program.scale(nil, { 1 }, 1) end,
    ["'a' (const int *): gpu.out is an output"] = function() program.scale({ 1 }, out("i32", 1), 1) end,
    ["'a' (const int *): "] = function() program.scale({ 1 }, { 1.5 }, 1) end,
    ["'a' (const int *): expected a plain array"] = function() program.scale({ 1 }, gpu.array { { x = 1 } }, 1) end,
    ["'a' (const int *): a string serves only"] = function() program.scale({ 1 }, "text", 1) end,
    ["'k' (float): expected a number, got the string"] = function() program.scale({ 1 }, { 1 }, "2") end,
    ["'k' (float): it cannot hold 1e+300"] = function() program.scale({ 1 }, { 1 }, 1e300) end,
    ["'b' (uchar): it cannot hold 256"] = function() program.scalars({ 0 }, { 0 }, 0, 256, 0, 0, 0, 0, 0, 0, 0, 0) end,
    ["'h' (ulong): it cannot hold 0.5"] = function() program.scalars({ 0 }, { 0 }, 0, 0, 0, 0, 0, 0, 0, 0.5, 0, 0) end,
    ["'b' (float3): expected 3 components, got 2"] = function() program.vectors({ 0 }, { 1, 2 }, { 1, 2 }, 0, 0) end,
    ["'a' (uchar2): component 2: it cannot hold -1"] = function() program.vectors({ 0 }, { 1, -1 }, 0, 0, 0) end,
    ["'v' (float3 *): 5 elements of f32 are not a multiple"] = function() program.swap { 1, 2, 3, 4, 5 } end,
    ["'v' (float3 *): element 2: expected 3"] = function() program.swap { { 1, 2, 3 }, { 1 } } end,
    ["'cell' (8-byte struct): expected 8"] = function() program.own_types({ 0 }, floats, { 1 }, cell, "a", 0, 0) end,
    ["(const 8-byte struct *): a table"] = function() program.own_types({ 0 }, floats, { 1 }, {}, cell, 0, 0) end,
    ["unknown option"] = function() program.nothing({ sise = 1 }, 0) end,
    ["nothing: expected {size = n}"] = function() program.nothing(0) end,
    ["expected {size = n} or {groups"] = function() program.nothing({ groups = 2 }, 0) end,
    ["'size' must hold counts"] = function() program.nothing({ size = -1 }, 0) end,
    ["1 to 3 dimensions"] = function() program.nothing({ size = { 1, 1, 1, 1 } }, 0) end,
    ["not a multiple of 4 threads"] = function() program.nothing({ size = 6, threads = 4 }, 0) end,
    ["threads is more than"] = function() program.nothing({ groups = 1, threads = { 1 << 32, 1 << 32 } }, 0) end,
    ["expected a dtype and a shape"] = function() out "f32" end,
  } do
    it("refuses a call: " .. words, function()
      assert.equal(0, check.counted("launches", function() check.raises(call, "programs_spec.lua:", words) end))
    end)
  end
  it("names the parameter whose array cannot be converted", function()
    check.raises(function() program.scale({ 0 }, gpu.array { 1 << 40 }, 1) end, "'a' (const int *): ", "i32")
  end)

  if not is_cuda then
    it("keeps to a required group size, and takes constant memory and wide vectors", function()
      assert.equal(4 + 16 + 8, program.fours(out("i32", 8), count_up(16), count_up(8))[8])
      check.raises(function() program.fours({ threads = 2 }, { 0, 0 }, count_up(16), count_up(8)) end, "requires")
      check.raises(function() program.picture({ size = 1 }, {}) end, "'image'", "no Lua value")
      check.raises(function() program.reverse({ 1 }, { 1 }, { 1 }) end, "'flags' (local uchar *): expected gpu.shared")
    end)
    it("measures the types that it can, beside one that it cannot", function()
      local odd = gpu.program [[
        struct Opaque;
        typedef float real;
        kernel void rows(global real (*m)[4], global struct Opaque *any, real k) { m[get_global_id(0)][3] = k; }
      ]]
      assert.same({ 0, 0, 0, 2, 0, 0, 0, 2 }, odd.rows(out("f32", 8), gpu.zeros(1), 2):totable())
    end)
  else
    it("takes the rest of CUDA C++", function()
      local cpp = gpu.program [[
        #include <cmath>
        #include <cuda_fp16.h>
        float twice(float x) { return 2 * x; }
        __device__ int counter;
        namespace space {
        __global__ void halves(float *o, __half h, bool flag, dim3 d) { *o = twice(h) * flag + d.z; }
        }
        static __global__ void count(int *o) { *o = ++counter; }
        __global__ void wide(float *o) { extern __shared__ float tile[]; tile[15000] = 1; *o = tile[15000]; }
        template <class T> __global__ void generic(T *) {}
        template __global__ void generic<int>(int *);
        __global__ void twin(int *) {}
        __global__ void twin(float *) {}
        namespace hidden { extern "C" __global__ void lost() {} }
      ]]
      check.raises(cpp.generic, "template")
      check.raises(cpp.twin, "overloaded")
      check.raises(cpp.lost, "namespace")
      assert.same({ 2 * 0x1.998p-4 + 3 }, cpp["space::halves"](out("f32", 1), 0.1, true, { 1, 2, 3 }):totable())
      assert.same({ 1, 2, 1 },
        { cpp.count(out("i32", 1))[1], cpp.count(out("i32", 1))[1], cpp.wide(out("f32", 1), shared("f32", 15001))[1] })
    end)
    it("says so in every later call if it kills the context", function()
      local report = child.run [[
        local program = gpu.program "__global__ void wild(int *a) { a[1LL << 42] = 1; }"
        print(pcall(function() return program.wild(gpu.out("i32", 1))[1] end))
        print(pcall(function() return gpu.sum { 1, 2 } end))
        print(pcall(gpu.sync))
      ]]
      assert.equal(3, select(2, report:gsub("false[^\n]*killed the CUDA context[^\n]*restarted[^\n]*wild", "")))
    end)
  end
end)

describe("gpu.program", function()
  it("says that the lua device cannot run it", function()
    assert.matches("the lua device cannot run OpenCL C or CUDA C",
      child.run('print(pcall(gpu.program, "kernel void k() {}"))', { LUAGPU_DEVICE = "lua" }), 1, true)
  end)
end)

describe("gpu.program #compiled", function()
  it("raises the compiler's whole log", function()
    local lines = check.sequence(15, function(i) return ("void f%d() { %s_%d; }"):format(i, ("long"):rep(100), i) end)
    check.raises(function() gpu.program(table.concat(lines, "\n")) end, "long_1", "long_15")
  end)
  it("refuses what is not a source for the device", function()
    check.raises(function() gpu.program(5) end, "expected source text, got 5")
    check.raises(function() gpu.program { metal = "" } end, "'opencl' and 'cuda'", "metal")
    check.raises(function() gpu.program {} end, "give it as the field '" .. gpu.device().backend .. "'")
    check.raises(function() gpu.program "k\0e\0" end, "zero byte")
    assert.equal("gpu.program: no kernels", tostring(gpu.program ""))
  end)
  it("builds once, and keeps the signatures with the binary", function()
    local folder = child.shell "mktemp -d"
    finally(function() child.shell("rm -r " .. folder) end)
    local both = sources "typedef short sample; KERNEL twice(G sample *a) { a[ID(0, x)] *= 2; }"
    local script = ([[
      local a = { 1, 2 }
      for _ = 1, 2 do gpu.program { opencl = %q, cuda = %q }.twice(a) end
      print(a[2], gpu.stats().builds, gpu.stats().disk_hits)]]):format(both.opencl, both.cuda)
    assert.equal("8\t1\t0", child.run(script, { LUAGPU_CACHE = folder }))
    assert.equal("8\t0\t1", child.run(script, { LUAGPU_CACHE = folder }))
  end)
  if gpu.device().name:find "^pthread" then
    it("sees each change to a file that it includes, however that is named", function()
      local path = os.tmpname()
      finally(function() os.remove(path) end)
      local from_here = "spec/" .. ("../"):rep(30) .. path
      for _, head in ipairs { "# include <%s>", '#define FILE "%s"\n#/**/include FILE' } do
        for _, name in ipairs { "old", "new" } do
          assert(assert(io.open(path, "w")):write("kernel void ", name, "_one(int unused) {}")):close()
          assert.equal(("gpu.program: %s_one"):format(name), tostring(gpu.program(head:format(from_here))))
        end
      end
    end)
  end
end)
