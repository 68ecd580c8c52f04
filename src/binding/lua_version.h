// Refusing to open in a Lua that the module was not built for.
#ifndef LUAGPU_LUA_VERSION_H
#define LUAGPU_LUA_VERSION_H

#include <lua.h>

// Raises unless this is Lua 5.4. A luaopen_ function must call it before any other function of Lua's.
void require_lua_version(lua_State *L);

#endif
