// A host that sets limits and runs a script: limited MEMORY STEPS FORBIDDEN CODE. The script also gets
// `host`, which stands for what the host itself might do later.
#include "../embedding/host.h"

static int limit_memory(lua_State *L) {
  luagpu_limit_memory(L, (uint64_t)luaL_checkinteger(L, 1));
  return 0;
}

static int limit_steps(lua_State *L) {
  luagpu_limit_steps(L, (uint64_t)luaL_checkinteger(L, 1));
  return 0;
}

static unsigned forbidden_in(const char *words) {
  return (strstr(words, "all") ? LUAGPU_FORBID_ALL : 0) | (strstr(words, "files") ? LUAGPU_FORBID_FILES : 0) |
         (strstr(words, "programs") ? LUAGPU_FORBID_PROGRAMS : 0) |
         (strstr(words, "unchecked") ? LUAGPU_FORBID_UNCHECKED : 0);
}

static int forbid(lua_State *L) {
  luagpu_forbid(L, forbidden_in(luaL_checkstring(L, 1)));
  return 0;
}

static int ticks_left;

static void watchdog(lua_State *L, lua_Debug *event) {
  (void)event;
  if (--ticks_left == 0) {
    luaL_error(L, "stopped by the host's hook");
  }
}

// (thousands of instructions)
static int start_watchdog(lua_State *L) {
  ticks_left = (int)luaL_checkinteger(L, 1);
  lua_sethook(L, watchdog, LUA_MASKCOUNT, 1000);
  return 0;
}

int main(int count, char **arguments) {
  static const luaL_Reg functions[] = {{"limit_memory", limit_memory},
                                       {"limit_steps", limit_steps},
                                       {"forbid", forbid},
                                       {"start_watchdog", start_watchdog},
                                       {NULL, NULL}};
  CHECK(count == 5);
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luagpu_limit_memory(L, strtoull(arguments[1], NULL, 10));
  luaL_requiref(L, "gpu", luaopen_gpu, 1);
  luagpu_limit_steps(L, strtoull(arguments[2], NULL, 10));
  luagpu_forbid(L, forbidden_in(arguments[3]));
  CHECK(lua_gettop(L) == 1);
  luaL_newlib(L, functions);
  lua_setglobal(L, "host");
  RUN(L, arguments[4]);
  lua_close(L);
  return 0;
}
