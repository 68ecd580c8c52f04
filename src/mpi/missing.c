// Stands for gpu.mpi where MPI was not found, so that `require` says what to do.
#include <lauxlib.h>

__attribute__((visibility("default"))) int luaopen_gpu_mpi(lua_State *L);

int luaopen_gpu_mpi(lua_State *L) {
  return luaL_error(
      L, "gpu.mpi was left out, since MPI was not found when lua-gpu was built: install it with its headers "
         "(on Debian or Ubuntu, libopenmpi-dev and openmpi-bin), and build lua-gpu again");
}
