#include "binding/arrays/foreign.h"

#include "binding/arrays/array.h"

#define HANDLER "__gpu"

bool foreign_test(lua_State *L, int index) {
  bool is_foreign = lua_type(L, index) == LUA_TUSERDATA && luaL_getmetafield(L, index, HANDLER) != LUA_TNIL;
  lua_pop(L, is_foreign);
  return is_foreign;
}

int foreign_find(lua_State *L, Context *context) {
  for (int index = 1, top = lua_gettop(L); index <= top; index++) {
    if (lua_type(L, index) == LUA_TUSERDATA && !array_identify(L, context, index) && foreign_test(L, index)) {
      return index;
    }
  }
  return 0;
}

int foreign_call(lua_State *L, int index, const char *operation) {
  luaL_getmetafield(L, index, HANDLER);
  lua_pushstring(L, operation);
  lua_rotate(L, 1, 2);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}
