local child = require "spec.runtime.child"
local host = require "spec.embedding.host"
local process = require "spec.support.process"

local quote, shell = process.quote, child.shell
local CONSUMER = "spec/embedding/consumer"

describe("the libraries", function()
  it("export what luagpu.h declares, and nothing else", function()
    local header <close> = assert(io.open("src/luagpu.h"))
    local declared = {}
    for name in header:read("a"):gmatch("\nLUAGPU_API [^(]-([%w_]+)%(") do declared[#declared + 1] = name end
    table.sort(declared)
    for _, name in ipairs(declared) do assert.truthy(name:find "^luagpu_" or name:find "^luaopen_", name) end
    for file, option in pairs { ["gpu.so"] = "-D", ["libluagpu.so"] = "-D", ["libluagpu.a"] = "-g" } do
      local symbols = shell(("nm %s --defined-only %s | awk 'NF == 3 { print $3 }' | LC_ALL=C sort")
        :format(option, quote(host.folder .. "/" .. file)))
      assert.equal(table.concat(declared, "\n"), symbols, file)
    end
  end)
end)

-- These are about building, and so are the same on every device.
describe("the package #compiled", function()
  local can_build = process.run(("command -v pkg-config && grep -qx %s %s"):format(
    quote("CMAKE_CACHEFILE_DIR:INTERNAL=" .. host.folder), quote(host.folder .. "/CMakeCache.txt")))
  if not can_build then
    pending "needs pkg-config, and the build folder where CMake made it"
    return
  end

  local scratch
  setup(function()
    scratch = shell "mktemp -d"
    shell(("cd %s && cmake --install %s --prefix $PWD/first && mv first moved"):format(scratch, quote(host.folder)))
  end)
  teardown(function() shell("rm -r " .. scratch) end)

  -- Returns the libraries that the program loads.
  local function check_runs(program)
    assert.equal("1 4 9", host.run(program, {}, { LUAGPU_DEVICE = "lua" }))
    return shell("readelf -d " .. program)
  end

  local function build_with_cmake(name, options)
    local folder = scratch .. "/" .. name
    shell(("cmake -S %s -B %s %s && cmake --build %s"):format(CONSUMER, folder, options, folder))
    return check_runs(folder .. "/consumer")
  end

  it("serves a C++ host through find_package, static or shared", function()
    local prefix = "-DCMAKE_PREFIX_PATH=" .. scratch .. "/moved"
    assert.not_matches("libluagpu", build_with_cmake("package", prefix))
    assert.matches("libluagpu%.so%.0",
      build_with_cmake("package", prefix .. " -DBUILD_SHARED_LIBS=ON -DLUAGPU_LUA=own_lua"))
  end)

  it("serves it through pkg-config", function()
    shell(([[export PKG_CONFIG_PATH=$(dirname $(find %s/moved -name luagpu.pc))
      c++ $CFLAGS -o %s/plain %s/consumer.cpp $(pkg-config --cflags --libs luagpu) -Wl,-rpath,$PKG_CONFIG_PATH/..]])
      :format(scratch, scratch, CONSUMER))
    assert.matches("libluagpu%.so%.0", check_runs(scratch .. "/plain"))
  end)

  it("serves it through add_subdirectory, which leaves its project alone", function()
    local launcher = ('"$PWD"/%s/reuse_objects";"%s/luagpu.o'):format(CONSUMER, quote(host.folder))
    build_with_cmake("subdirectory", '-DCHECKOUT="$PWD" -DCMAKE_C_COMPILER_LAUNCHER=' .. launcher)
    assert.equal("CMAKE_BUILD_TYPE:STRING=", shell(([[cd %s/subdirectory && cmake --install . --prefix own >/dev/null
      grep CMAKE_BUILD_TYPE: CMakeCache.txt && find . -name own -o -name '*.so']]):format(scratch)))
  end)

  it("is enough for examples/embed", function()
    shell(("cmake -S examples/embed -B %s/example -DCMAKE_PREFIX_PATH=%s/moved && cmake --build %s/example")
      :format(scratch, scratch, scratch))
    assert.matches("usage", (select(2, process.run(scratch .. "/example/particles"))))
  end)
end)
