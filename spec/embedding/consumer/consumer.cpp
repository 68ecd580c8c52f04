// Squares three numbers, and prints them.
#include <luagpu.h>

#include <cstdio>
#include <lua.hpp>

// Names that the library also uses inside.
extern "C" int job_free() {
  return 1;
}

extern "C" int simplify() {
  return 2;
}

int main() {
  lua_State *L = luaL_newstate();
  luaL_requiref(L, "gpu", luaopen_gpu, 1);
  int32_t values[] = {job_free(), simplify(), 3};
  const int64_t count = 3;
  bool failed = luaL_loadstring(L, "return gpu.map(..., function(x) return x * x end, 'i32')") ||
                luagpu_push_array(L, LUAGPU_I32, 1, &count, values) || lua_pcall(L, 1, 1, 0) ||
                luagpu_read(L, -1, LUAGPU_I32, count, values);
  if (failed) {
    std::puts(lua_tostring(L, -1));
  } else {
    std::printf("%d %d %d\n", values[0], values[1], values[2]);
  }
  lua_close(L);
  return failed;
}
