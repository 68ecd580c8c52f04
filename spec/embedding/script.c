// Runs a script in a state that has only some of Lua's libraries: script LIBRARIES CODE. Prints its results.
#include "host.h"

static const luaL_Reg libraries[] = {
    {LUA_GNAME, luaopen_base},        {LUA_LOADLIBNAME, luaopen_package}, {LUA_COLIBNAME, luaopen_coroutine},
    {LUA_TABLIBNAME, luaopen_table},  {LUA_IOLIBNAME, luaopen_io},        {LUA_OSLIBNAME, luaopen_os},
    {LUA_STRLIBNAME, luaopen_string}, {LUA_MATHLIBNAME, luaopen_math},    {LUA_UTF8LIBNAME, luaopen_utf8},
    {LUA_DBLIBNAME, luaopen_debug},
};

int main(int count, char **arguments) {
  CHECK(count == 3);
  lua_State *L = luaL_newstate();
  for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
    if (strstr(arguments[1], libraries[i].name)) {
      luaL_requiref(L, libraries[i].name, libraries[i].func, 1);
    }
  }
  luaL_requiref(L, "gpu", luaopen_gpu, 1);
  lua_settop(L, 0);
  RUN(L, arguments[2]);
  for (int i = 1, top = lua_gettop(L); i <= top; i++) {
    puts(luaL_tolstring(L, i, NULL));
    lua_pop(L, 1);
  }
  lua_close(L);
  return 0;
}
