// Opens gpu.mpi. Its Lua files are written as the core's are: they have the same globals, and can require the
// core's parts.
#include "embedded.h"
#include "mpi/binding.h"

#include <string.h>

#define PREFIX "gpu.mpi."

// The upvalues of the private `require`.
#define LOADED lua_upvalueindex(1)
#define ENVIRONMENT lua_upvalueindex(2)
#define CORE_REQUIRE lua_upvalueindex(3)

__attribute__((visibility("default"))) int luaopen_gpu_mpi(lua_State *L);

static int require_part(lua_State *L) {
  const char *module = luaL_checkstring(L, 1);
  if (lua_getfield(L, LOADED, module) != LUA_TNIL) {
    return 1;
  }
  if (strncmp(module, PREFIX, strlen(PREFIX)) == 0) {
    const char *name = lua_pushfstring(L, "mpi/%s.lua", module + strlen(PREFIX));
    const char *text = embedded_text(embedded_lua_files, name);
    if (luaL_loadbufferx(L, text, strlen(text), lua_pushfstring(L, LIBRARY_SOURCE "%s", name), "t") !=
        LUA_OK) {
      lua_error(L);
    }
    lua_pushvalue(L, ENVIRONMENT);
    lua_setupvalue(L, -2, 1);
  } else {
    lua_pushvalue(L, CORE_REQUIRE);
  }
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, LOADED, module);
  return 1;
}

// A host that has opened the core itself need not have opened `package`.
static void push_core_environment(lua_State *L) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, ENVIRONMENT_KEY) == LUA_TNIL &&
      lua_getglobal(L, "require") != LUA_TNIL) {
    lua_pushliteral(L, "gpu");
    lua_call(L, 1, 0);
  }
  lua_settop(L, 0);
  if (lua_getfield(L, LUA_REGISTRYINDEX, ENVIRONMENT_KEY) == LUA_TNIL) {
    luaL_error(L, "gpu.mpi needs the gpu module that was built with it");
  }
}

int luaopen_gpu_mpi(lua_State *L) {
  // A program that clears package.loaded gets the same module again, and no second channel.
  static const char module_key;
  enum { CORE_GLOBALS = 1, PARTS, GLOBALS };
  luaL_checkversion(L);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key) != LUA_TNIL) {
    return 1;
  }
  push_core_environment(L);
  lua_newtable(L);
  binding_push(L);
  lua_setfield(L, PARTS, PREFIX "binding");
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, CORE_GLOBALS); lua_pop(L, 1)) {
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, GLOBALS);
  }
  lua_pushvalue(L, PARTS);
  lua_pushvalue(L, GLOBALS);
  lua_getfield(L, CORE_GLOBALS, "require");
  lua_pushcclosure(L, require_part, 3);
  lua_pushvalue(L, -1);
  lua_setfield(L, GLOBALS, "require");
  lua_pushliteral(L, PREFIX "init");
  lua_call(L, 1, 1);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &module_key);
  return 1;
}
