// Opens the module: one Context, the private table `core` of C functions, and the Lua files over it.
#include "binding/module.h"

#include "binding/arguments.h"
#include "binding/arrays/foreign.h"
#include "binding/c_api/api.h"
#include "binding/calls/caches.h"
#include "binding/calls/intrinsics.h"
#include "binding/interpreter/interpreter.h"
#include "binding/limits.h"
#include "binding/lua_version.h"
#include "luagpu.h"

#include <lualib.h>
#include <stdlib.h>
#include <string.h>

// In the registry, where every copy of the library finds it: each public table to its private `require`.
#define REQUIRES_KEY "gpu.requires"

enum { MAX_OPTION_NAMES = 32 };

// Their addresses are the registry's keys for the public table and the Context.
static const char module_key, context_key;

static int close_context(lua_State *L) {
  Context *context = lua_touserdata(L, 1);
  if (context->runtime) {
    lender_close(context);
    array_release_all(context);
    caches_free(context->caches);
    context->caches = NULL;
    runtime_free(context->runtime);
    context->runtime = NULL;
  }
  return 0;
}

// Finalizers run in the reverse order of their objects' making, so this one runs after the arrays'.
static Context *push_context(lua_State *L) {
  Context *context = lua_newuserdatauv(L, sizeof(Context), 0);
  const char *verify = getenv("LUAGPU_VERIFY");
  *context = (Context){.verifies = verify && *verify && strcmp(verify, "0") != 0};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_context);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  context->runtime = runtime_new();
  if (!context->runtime) {
    raise_out_of_memory(L);
  }
  lua_newtable(L);
  context->device_tables_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  return context;
}

static int raise_message(lua_State *L) {
  raise_error(L, "%s", luaL_checkstring(L, 1));
}

static int describe_value(lua_State *L) {
  push_value_text(L, 1);
  return 1;
}

static int checked_dtype(lua_State *L) {
  lua_pushstring(L, dtype_info[check_dtype(L, 1)].name);
  return 1;
}

// (value, names)
static int checked_options(lua_State *L) {
  const char *names[MAX_OPTION_NAMES + 1] = {NULL};
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_Unsigned count = lua_rawlen(L, 2);
  luaL_argcheck(L, count <= MAX_OPTION_NAMES, 2, "too many names");
  for (int i = 0; i < (int)count; i++) {
    lua_rawgeti(L, 2, i + 1);
    names[i] = test_name(L, -1); // the list keeps it alive
    lua_pop(L, 1);
  }
  bool is_given = check_options(L, 1, names);
  lua_settop(L, is_given ? 2 : 1);
  if (is_given) {
    limits_push_options(L, lua_touserdata(L, lua_upvalueindex(1)), 1, names);
  }
  return 1;
}

static int call_entry(lua_State *L) {
  int foreign = foreign_find(L, lua_touserdata(L, lua_upvalueindex(1)));
  if (foreign && lua_isstring(L, lua_upvalueindex(3))) {
    return foreign_call(L, foreign, lua_tostring(L, lua_upvalueindex(3)));
  }
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

// (function [, name]): wraps a Lua function in a C one. `return gpu.f(x)` erases the caller's frame if f is
// written in Lua, and with it the line that an error should name. One with a name hands foreign arrays on.
static int make_entry(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  if (lua_iscfunction(L, 1)) {
    lua_settop(L, 1);
    return 1;
  }
  lua_settop(L, 2);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushcclosure(L, call_entry, 3);
  return 1;
}

static const luaL_Reg library_functions[] = {
    {"describe", describe_value}, {"dtype", checked_dtype}, {"entry", make_entry},
    {"options", checked_options}, {"raise", raise_message}, {NULL, NULL},
};

static void push_core(lua_State *L, Context *context, int context_index) {
  static const luaL_Reg *const lists[] = {
      library_functions,     array_functions,        transfer_functions, device_functions,
      stream_functions,      pinned_functions,       profile_functions,  item_functions,
      elementwise_functions, source_functions,       callable_functions, algorithm_functions,
      explicit_functions,    composite_functions,    column_functions,   interpreter_functions,
      watch_functions,       hand_written_functions, vendor_functions,   limit_functions,
      file_functions,        image_functions};
  lua_newtable(L);
  for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
    context_set_functions(L, context_index, lists[i]);
  }
  box_type_open(L, context);
  array_type_open(L, context, context_index);
  composite_type_open(L, context, context_index);
  lua_newtable(L);
  context_set_functions(L, context_index, intrinsic_functions);
  lua_setfield(L, -2, "intrinsics");
  lua_newtable(L);
  context_set_functions(L, context_index, mathematics_functions);
  lua_setfield(L, -2, "mathematics");
}

// getmetatable(gpu).core gives what the debug library gives, so it is there only where that is.
static void hide_core_without_debug(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, LUA_DBLIBNAME) == LUA_TNIL) {
    lua_pushnil(L);
    lua_setmetatable(L, -4);
  }
  lua_pop(L, 2);
}

Context *module_push(lua_State *L) {
  luaL_checkversion(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int top = lua_gettop(L);
  // A program that clears package.loaded gets the same module again, so that its arrays stay arrays.
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key) == LUA_TNIL) {
    Context *context = push_context(L);
    int context_index = lua_gettop(L);
    push_core(L, context, context_index);
    push_public_table(L, lua_gettop(L));
    hide_core_without_debug(L);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, REQUIRES_KEY);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -4);
    lua_rawset(L, -3);
    lua_pop(L, 1);
    lua_pushvalue(L, context_index);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &context_key);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &module_key);
  }
  lua_settop(L, top);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &context_key);
  Context *context = lua_touserdata(L, -1);
  lua_pop(L, 1);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &module_key);
  return context;
}

int luaopen_gpu(lua_State *L) {
  require_lua_version(L);
  if (limits_push_module(L) == LUA_TNIL) {
    module_push(L);
  }
  return 1;
}

void module_push_part(lua_State *L, const char *name) {
  require_lua_version(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, REQUIRES_KEY);
  int by_module = lua_gettop(L);
  if (limits_push_module(L) == LUA_TNIL) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, -1, "gpu");
  }
  if (lua_rawget(L, by_module) == LUA_TNIL) {
    module_push(L);
    lua_rawget(L, by_module);
  }
  lua_pushstring(L, name);
  lua_call(L, 1, 1);
}
