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
    "assert", "error",  "getmetatable", "ipairs", "next",         "pairs",    "pcall",    "print", "rawequal",
    "rawget", "rawlen", "rawset",       "select", "setmetatable", "tonumber", "tostring", "type",  NULL,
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

// The interpreter's own copies, which the program need not have opened and can neither reach nor change.
static lua_CFunction find_opener(const char *module) {
  return strcmp(module, LUA_DBLIBNAME) == 0     ? luaopen_debug
         : strcmp(module, LUA_COLIBNAME) == 0   ? luaopen_coroutine
         : strcmp(module, LUA_UTF8LIBNAME) == 0 ? luaopen_utf8
                                                : NULL;
}

static void push_chunk(lua_State *L, const char *module) {
  const EmbeddedFile *file = find_file(L, module);
  const char *chunk_name = lua_pushfstring(L, LIBRARY_SOURCE "%s", file->name);
  if (luaL_loadbufferx(L, (const char *)file->text, file->length, chunk_name, "t") != LUA_OK) {
    lua_error(L);
  }
  lua_pushvalue(L, ENVIRONMENT);
  lua_setupvalue(L, -2, 1);
}

static int require_embedded(lua_State *L) {
  const char *module = luaL_checkstring(L, 1);
  if (lua_getfield(L, LOADED, module) != LUA_TNIL) {
    return 1;
  }
  lua_CFunction opener = find_opener(module);
  if (opener) {
    lua_pushcfunction(L, opener);
  } else {
    push_chunk(L, module);
  }
  lua_call(L, 0, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, LOADED, module);
  return 1;
}

// Opening the base or the string library changes a state, so they are opened in another, and their functions
// copied.
static int open_base_and_string(lua_State *scratch) {
  luaopen_base(scratch);
  luaopen_string(scratch);
  return 2;
}

// (scratch): its stack has those two libraries, and reading them allocates nothing there.
static int copy_libraries(lua_State *L) {
  lua_State *scratch = lua_touserdata(L, 1);
  lua_newtable(L);
  for (lua_pushnil(scratch); lua_next(scratch, 1); lua_pop(scratch, 1)) {
    const char *name = lua_tostring(scratch, -2);
    for (const char *const *wanted = base_functions; *wanted; wanted++) {
      if (strcmp(*wanted, name) == 0) {
        lua_pushcfunction(L, lua_tocfunction(scratch, -1));
        lua_setfield(L, -2, name);
      }
    }
  }
  lua_newtable(L);
  for (lua_pushnil(scratch); lua_next(scratch, 2); lua_pop(scratch, 1)) {
    lua_pushcfunction(L, lua_tocfunction(scratch, -1));
    lua_setfield(L, -2, lua_tostring(scratch, -2));
  }
  lua_setfield(L, -2, LUA_STRLIBNAME);
  return 1;
}

// Strings may have no methods, or the program's own, so the Lua files call `string`'s functions by name.
static void push_environment(lua_State *L) {
  lua_State *scratch = luaL_newstate();
  if (!scratch) {
    raise_out_of_memory(L);
  }
  lua_pushcfunction(scratch, open_base_and_string);
  int status = lua_pcall(scratch, 0, 2, 0);
  if (status == LUA_OK) {
    lua_pushcfunction(L, copy_libraries);
    lua_pushlightuserdata(L, scratch);
    status = lua_pcall(L, 1, 1, 0);
  }
  lua_close(scratch);
  if (status != LUA_OK) {
    raise_out_of_memory(L);
  }
  luaopen_math(L);
  lua_setfield(L, -2, LUA_MATHLIBNAME);
  luaopen_table(L);
  lua_setfield(L, -2, LUA_TABLIBNAME);
}

void push_public_table(lua_State *L, int core_index) {
  push_environment(L);
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, ENVIRONMENT_KEY);
  lua_newtable(L);
  lua_pushvalue(L, core_index);
  lua_setfield(L, -2, MODULE_PREFIX "core");
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, require_embedded, 2);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "require");
  lua_remove(L, -2);
  lua_pushvalue(L, -1);
  lua_pushliteral(L, MODULE_PREFIX "init");
  lua_call(L, 1, 1);
}
