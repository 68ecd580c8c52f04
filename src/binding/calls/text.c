#include "binding/calls/text.h"

#include <string.h>

// Of a table in the registry from strings to their arrays, which the collector may take at any time.
static const char uploads_key = 0;

static void push_uploads(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &uploads_key) == LUA_TTABLE) {
    return;
  }
  lua_pop(L, 1);
  lua_newtable(L);
  lua_newtable(L);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &uploads_key);
}

void push_bytes_of_read(const Call *call, const Read *read) {
  lua_State *L = call->L;
  if (read->name) {
    lua_pushlstring(L, read->name, read->name_length);
  } else {
    lua_pushvalue(L, call->first_read_index + read->parent);
  }
  int string = lua_gettop(L);
  push_uploads(L);
  lua_pushvalue(L, string);
  lua_rawget(L, -2);
  const Array *array = lua_touserdata(L, -1);
  if (!array || array_is_freed(array) || array_content(array)->device != call->device) {
    int64_t length = (int64_t)lua_rawlen(L, string);
    array = array_push(L, call->context, call->device, DTYPE_U8, &(Shape){1, length, {length}});
    content_upload(L, call->context, array_content(array), 0, length, lua_tostring(L, string));
    lua_pushvalue(L, string);
    lua_pushvalue(L, -2);
    lua_rawset(L, string + 1);
  }
  lua_replace(L, string);
  lua_settop(L, string);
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
