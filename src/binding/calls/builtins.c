#include "binding/calls/builtins.h"

#include "binding/calls/intrinsics.h"

#include <lualib.h>
#include <string.h>

enum { MAX_BUILTINS = 256 };

// Runs in a state of its own, whose libraries no program has touched.
static int find_builtins(lua_State *fresh) {
  lua_CFunction *found = lua_touserdata(fresh, 1);
  luaL_requiref(fresh, LUA_GNAME, luaopen_base, false);
  luaL_requiref(fresh, LUA_MATHLIBNAME, luaopen_math, true);
  luaL_requiref(fresh, LUA_STRLIBNAME, luaopen_string, true);
  luaL_requiref(fresh, LUA_TABLIBNAME, luaopen_table, true);
  luaL_requiref(fresh, LUA_IOLIBNAME, luaopen_io, true);
  luaL_requiref(fresh, LUA_LOADLIBNAME, luaopen_package, false);
  lua_getglobal(fresh, "ipairs");
  lua_newtable(fresh);
  lua_call(fresh, 1, 1);
  lua_setglobal(fresh, "ipairs_step");
  lua_newtable(fresh);
  luaL_setfuncs(fresh, intrinsic_functions, 0);
  luaL_setfuncs(fresh, mathematics_functions, 0);
  lua_setglobal(fresh, "gpu");
  for (int i = 0; builtin_name(i); i++) {
    const char *name = builtin_name(i), *dot = strchr(name, '.');
    lua_getglobal(fresh, dot ? lua_pushlstring(fresh, name, (size_t)(dot - name)) : LUA_GNAME);
    lua_getfield(fresh, -1, dot ? dot + 1 : name);
    found[i] = lua_tocfunction(fresh, -1);
    lua_settop(fresh, 0);
  }
  return 0;
}

void push_builtin_indices(lua_State *L) {
  lua_CFunction found[MAX_BUILTINS] = {NULL};
  lua_State *fresh = luaL_newstate();
  if (!fresh) {
    raise_out_of_memory(L);
  }
  lua_pushcfunction(fresh, find_builtins);
  lua_pushlightuserdata(fresh, found);
  int status = lua_pcall(fresh, 1, 0, 0);
  lua_close(fresh);
  if (status != LUA_OK) {
    raise_out_of_memory(L);
  }
  lua_newtable(L);
  for (int i = 0; i < MAX_BUILTINS; i++) {
    if (found[i]) {
      lua_pushcfunction(L, found[i]);
      lua_pushinteger(L, i);
      lua_rawset(L, -3);
    }
  }
}

lua_CFunction builtin_function(lua_State *L, Context *context, const char *name) {
  int index = builtin_named(name);
  lua_CFunction function = NULL;
  lua_rawgeti(L, LUA_REGISTRYINDEX, caches_get(L, context)->builtins_ref);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_tointeger(L, -1) == index) {
      function = lua_tocfunction(L, -2);
    }
  }
  lua_pop(L, 1);
  return function;
}

static void push_constant(lua_State *L, const Seen *constant) {
  switch (constant->kind) {
  case SEEN_BOOLEAN:
    lua_pushboolean(L, (int)constant->detail);
    break;
  case SEEN_INTEGER:
    lua_pushinteger(L, constant->detail);
    break;
  case SEEN_FLOAT:
    lua_pushnumber(L, (Scalar){.integer = constant->detail}.real);
    break;
  case SEEN_STRING:
    lua_pushlstring(L, constant->text, constant->length);
    break;
  default:
    lua_pushnil(L);
  }
}

static Seen constant_at(lua_State *L, Job *job, int index) {
  switch (lua_type(L, index)) {
  case LUA_TNUMBER:
    return lua_isinteger(L, index)
               ? (Seen){SEEN_INTEGER, .detail = lua_tointeger(L, index)}
               : (Seen){SEEN_FLOAT, .detail = (Scalar){.real = lua_tonumber(L, index)}.integer};
  case LUA_TSTRING: {
    size_t length = lua_rawlen(L, index);
    return (Seen){SEEN_STRING, .text = job_copy(job, lua_tostring(L, index), length + 1), .length = length};
  }
  default:
    return (Seen){SEEN_NIL};
  }
}

Constants fold_builtin(lua_State *L, Context *context, Job *job, const char *name, Constants arguments) {
  int top = lua_gettop(L);
  luaL_checkstack(L, arguments.count + LUA_MINSTACK, "too many arguments");
  lua_pushcfunction(L, builtin_function(L, context, name));
  for (int i = 0; i < arguments.count; i++) {
    push_constant(L, &arguments.items[i]);
  }
  int status = lua_pcall(L, arguments.count, LUA_MULTRET, 0);
  if (status == LUA_ERRMEM || (status != LUA_OK && lua_type(L, -1) != LUA_TSTRING)) {
    lua_error(L);
  }
  Constants results = {0};
  if (status == LUA_OK) {
    results.items = JOB_NEW(job, Seen, lua_gettop(L) - top);
    for (; results.count < lua_gettop(L) - top; results.count++) {
      results.items[results.count] = constant_at(L, job, top + 1 + results.count);
    }
  } else {
    results.error = job_copy_string(job, lua_tostring(L, -1));
  }
  lua_settop(L, top);
  return results;
}
