// In gpu.so, the functions that another Lua may lack are weak symbols (cmake/combine.cmake). So any Lua can
// load it, and those that it lacks are NULL.
#include "binding/lua_version.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>

_Static_assert(sizeof(lua_Integer) == 8 && sizeof(lua_Number) == 8,
               "lua-gpu needs a Lua with 64-bit integers and floats");

typedef void (*AnyFunction)(void);

// The compiler would take it for granted that a function's address is not NULL.
static bool exists(AnyFunction function) {
  volatile AnyFunction address = function;
  return address != NULL;
}

void require_lua_version(lua_State *L) {
  // Before 5.4, which brought lua_newuserdatauv, lua_version is missing or gives a pointer.
  if (!exists((AnyFunction)lua_newuserdatauv)) {
    luaL_error(L, "gpu needs Lua 5.4, and this is an older Lua or LuaJIT");
  }
  int version = (int)lua_version(L);
  if (version != LUA_VERSION_NUM) {
    luaL_error(L, "gpu needs Lua 5.4, and this is Lua %d.%d", version / 100, version % 100);
  }
  if (!exists((AnyFunction)luaopen_coroutine) || !exists((AnyFunction)luaopen_utf8)) {
    luaL_error(L, "gpu needs luaopen_coroutine and luaopen_utf8, and this program does not export both");
  }
}
