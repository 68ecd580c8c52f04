// Loads the module's own Lua files, in an environment that the user's program cannot disturb.
#include "binding/module.h"
#include "embedded.h"

#include <lualib.h>
#include <string.h>

#define MODULE_PREFIX "gpu."

// The upvalues of the private `require`.
#define LOADED lua_upvalueindex(1)
#define ENVIRONMENT lua_upvalueindex(2)

static const char *const base_functions[] = {
    "assert", "error",  "getmetatable", "ipairs",       "next",     "pairs",    "pcall", "rawequal", "rawget",
    "rawlen", "rawset", "select",       "setmetatable", "tonumber", "tostring", "type",  NULL,
};

// "gpu.schedules.cpu" is the file "schedules/cpu.lua".
static const EmbeddedFile *find_file(lua_State *L, const char *module) {
  if (strncmp(module, MODULE_PREFIX, strlen(MODULE_PREFIX)) == 0) {
    const char *path = lua_pushfstring(L, "%s.lua", luaL_gsub(L, module + strlen(MODULE_PREFIX), ".", "/"));
    for (const EmbeddedFile *file = embedded_lua_files; file->name; file++) {
      if (strcmp(file->name, path) == 0) {
        return file;
      }
    }
  }
  raise_error(L, "the gpu module has no part named '%s'", module);
}

static int require_embedded(lua_State *L) {
  const char *module = luaL_checkstring(L, 1);
  if (lua_getfield(L, LOADED, module) != LUA_TNIL) {
    return 1;
  }
  const EmbeddedFile *file = find_file(L, module);
  const char *chunk_name = lua_pushfstring(L, LIBRARY_SOURCE "%s", file->name);
  if (luaL_loadbufferx(L, (const char *)file->text, file->length, chunk_name, "t") != LUA_OK) {
    return lua_error(L);
  }
  lua_pushvalue(L, ENVIRONMENT);
  lua_setupvalue(L, -2, 1);
  lua_call(L, 0, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, LOADED, module);
  return 1;
}

static void push_host_library(lua_State *L, const char *name) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, name) != LUA_TTABLE) {
    raise_error(L, "the gpu module needs Lua's base and string libraries to be open");
  }
  lua_remove(L, -2);
}

// The base and string libraries are copied, because opening them again would change the user's state.
static void push_environment(lua_State *L) {
  lua_newtable(L);
  int environment = lua_gettop(L);

  push_host_library(L, LUA_GNAME);
  for (const char *const *name = base_functions; *name; name++) {
    lua_pushstring(L, *name);
    lua_rawget(L, -2);
    lua_setfield(L, environment, *name);
  }

  push_host_library(L, LUA_STRLIBNAME);
  lua_newtable(L);
  lua_pushnil(L);
  while (lua_next(L, -3)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, -4);
  }
  lua_setfield(L, environment, LUA_STRLIBNAME);

  luaopen_math(L);
  lua_setfield(L, environment, LUA_MATHLIBNAME);
  luaopen_table(L);
  lua_setfield(L, environment, LUA_TABLIBNAME);
  lua_settop(L, environment);
}

void push_public_table(lua_State *L, int core_index) {
  push_environment(L);
  lua_newtable(L);
  lua_pushvalue(L, core_index);
  lua_setfield(L, -2, MODULE_PREFIX "core");
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, require_embedded, 2);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "require");
  lua_remove(L, -2);
  lua_pushliteral(L, MODULE_PREFIX "init");
  lua_call(L, 1, 1);
}
