rockspec_format = "3.0"
package = "lua-gpu"
version = "scm-1"

-- Installed from a checkout, with `luarocks --lua-version 5.4 make`.
source = { url = "git+file://." }

description = {
  summary = "Runs ordinary Lua functions over arrays, on GPUs and CPUs",
  detailed = "Compiles Lua 5.4 functions to CUDA and OpenCL at run time, and gives the answers that Lua would.",
  license = "MIT",
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }

external_dependencies = {
  OPENCL = { header = "CL/cl.h" },
  XXHASH = { header = "xxhash.h" },
}

build = {
  type = "cmake",
  variables = {
    CMAKE_BUILD_TYPE = "Release",
    CMAKE_C_FLAGS = "$(CFLAGS)",
    LIBDIR = "$(LIBDIR)",
    LUAGPU_EMBEDDING = "OFF",
    LUA_INCDIR = "$(LUA_INCDIR)",
    OPENCL_INCDIR = "$(OPENCL_INCDIR)",
    XXHASH_INCDIR = "$(XXHASH_INCDIR)",
  },
  copy_directories = {},
}
