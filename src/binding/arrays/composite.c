#include "binding/arrays/composite.h"

#include "binding/devices/devices.h"
#include "binding/module.h"

#include <string.h>

// User values.
enum { STATE = 1, SCHEMA, PARTS };

static Array *composite_identify(lua_State *L, const Context *context, int index) {
  if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index)) {
    return NULL;
  }
  bool ours = lua_topointer(L, -1) == context->composite_metatable;
  lua_pop(L, 1);
  return ours ? lua_touserdata(L, index) : NULL;
}

Array *composite_test(lua_State *L, Context *context, int index) {
  Array *array = composite_identify(L, context, index);
  if (array && array_is_freed(array)) {
    raise_error(L, "attempt to use an array that was freed");
  }
  return array;
}

const char *composite_schema(lua_State *L, int index, size_t *length) {
  lua_getiuservalue(L, index, SCHEMA);
  const char *text = lua_tolstring(L, -1, length);
  lua_pop(L, 1);
  return text;
}

bool composite_is_jagged(lua_State *L, int index) {
  lua_getiuservalue(L, index, STATE);
  bool is_jagged = lua_getfield(L, -1, "is_jagged") != LUA_TNIL && lua_toboolean(L, -1);
  lua_pop(L, 2);
  return is_jagged;
}

void composite_call(lua_State *L, Context *context, const char *name, int argument_count, int result_count) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_rawgeti(L, LUA_REGISTRYINDEX, context->composite_hooks_ref);
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
  lua_insert(L, -1 - argument_count);
  lua_call(L, argument_count, result_count);
}

static void push_part(Call *call, const Read *read) {
  lua_State *L = call->L;
  if (read->index < 0) {
    lua_pushvalue(L, call->first_read_index + read->parent);
    lua_pushinteger(L, -read->index);
    composite_call(L, call->context, "addresses", 2, 1);
  } else {
    lua_getiuservalue(L, call->first_read_index + read->parent, PARTS);
    lua_rawgeti(L, -1, read->index);
    lua_remove(L, -2);
  }
}

void composite_step(Call *call, const Read *read) {
  static const char *const questions[] = {
      [DICTIONARY_NEW] = "new",     [DICTIONARY_BYTES] = "bytes", [DICTIONARY_STARTS] = "starts",
      [DICTIONARY_COUNT] = "count", [DICTIONARY_CODE] = "code",   [DICTIONARY_BYTE_CODES] = "byte_codes"};
  lua_State *L = call->L;
  if (read->step == STEP_PART) {
    push_part(call, read);
    return;
  }
  lua_pushstring(L, read->step == STEP_RECODING ? "recode" : questions[read->index]);
  lua_pushvalue(L, call->first_read_index + read->parent);
  push_device(L, call->context, call->device);
  if (read->step == STEP_RECODING) {
    lua_pushvalue(L, call->first_read_index + (int)read->index);
  } else {
    lua_pushlstring(L, read->name ? read->name : "", read->name_length);
  }
  composite_call(L, call->context, "ask_dictionary", 4, 2);
  call->must_read_again |= lua_toboolean(L, -1);
  lua_pop(L, 1);
}

// (first column, state, schema, parts)
static int new_composite(lua_State *L) {
  Context *context = context_get(L);
  const Array *column = array_require(L, context, 1, "composite");
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_checktype(L, 3, LUA_TSTRING);
  luaL_checktype(L, 4, LUA_TTABLE);
  size_t size = sizeof(Array) + (size_t)column->rank * sizeof(int64_t);
  Array *array = memcpy(lua_newuserdatauv(L, size, PARTS), column, size);
  array->storage->views++;
  lua_rawgeti(L, LUA_REGISTRYINDEX, context->composite_metatable_ref);
  lua_setmetatable(L, -2);
  for (int value = STATE; value <= PARTS; value++) {
    lua_pushvalue(L, 1 + value);
    lua_setiuservalue(L, -2, value);
  }
  return 1;
}

// (value): its state if it is a composite array.
static int get_state(lua_State *L) {
  if (composite_test(L, context_get(L), 1)) {
    lua_getiuservalue(L, 1, STATE);
  } else {
    lua_pushnil(L);
  }
  return 1;
}

// (value): whether it is a composite array; and unless that was freed, its state. With `true`, frees it.
static int identify(lua_State *L) {
  const Context *context = lua_touserdata(L, lua_upvalueindex(1));
  Array *array = composite_identify(L, context, 1);
  bool frees = lua_toboolean(L, 2);
  lua_pushboolean(L, array != NULL);
  if (!array || !context->runtime || array_is_freed(array)) {
    return 1;
  }
  lua_getiuservalue(L, 1, STATE);
  if (frees && inside_finalizer(L)) {
    array->condemned = true;
  } else if (frees) {
    array_release(array);
  }
  return 2;
}

static int collect(lua_State *L) {
  const Context *context = lua_touserdata(L, lua_upvalueindex(1));
  Array *array = composite_identify(L, context, 1);
  if (array && context->runtime) {
    array_release(array);
  }
  return 0;
}

static int set_hooks(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  context_get(L)->composite_hooks_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  return 0;
}

const luaL_Reg composite_functions[] = {
    {"composite", new_composite}, {"state", get_state}, {"identify", identify},
    {"set_hooks", set_hooks},     {NULL, NULL},
};

void composite_type_open(lua_State *L, Context *context, int context_index) {
  lua_newtable(L);
  context_set_functions(L, context_index, (luaL_Reg[]){{"__gc", collect}, {NULL, NULL}});
  context->composite_metatable = lua_topointer(L, -1);
  lua_pushvalue(L, -1);
  context->composite_metatable_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  lua_setfield(L, -2, "composite_metatable");
}
