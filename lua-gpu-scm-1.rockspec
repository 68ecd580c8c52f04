rockspec_format = "3.0"
package = "lua-gpu"
version = "scm-1"
-- `luarocks make` uses the checkout, and fetches nothing. docs/install.md shows how to name a repository.
source = { url = "git+file://." }

description = {
  summary = "Runs ordinary Lua functions over arrays, on GPUs and CPUs",
  detailed = "Compiles Lua 5.4 functions to CUDA and OpenCL at run time, and gives the answers that Lua would.",
  license = "MIT",
  labels = { "gpu", "cuda", "opencl", "math" },
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }

-- CMake looks for CL/cl.h and xxhash.h, first where these lead, since it can name the package that is missing.
external_dependencies = { OPENCL = {}, XXHASH = {} }

build = {
  type = "command",
  build_command = [[sh cmake/rock.sh "$(CMAKE)" -DCMAKE_C_FLAGS="$(CFLAGS)" -DLIBDIR="$(LIBDIR)" \
    -DLUA_INCDIR="$(LUA_INCDIR)" -DCMAKE_INCLUDE_PATH="$(OPENCL_INCDIR);$(XXHASH_INCDIR)"]],
  install_command = [["$(CMAKE)" --install build.luarocks --component code && cp README.md LICENSE "$(PREFIX)"]],
  copy_directories = { "docs", "examples", "library" },
}

test = { type = "command", command = "tools/test" }
