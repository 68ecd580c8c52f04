// Reading the live Lua state: the same steps serve the compiler and, at each later call, the guards.
#include "binding/arrays/composite.h"
#include "binding/calls/call.h"
#include "binding/calls/functions.h"
#include "binding/calls/intrinsics.h"
#include "binding/captured/walk.h"

#include <string.h>

static void observe_other(lua_State *L, Seen *seen) {
  seen->kind = SEEN_OTHER;
  seen->text = luaL_typename(L, -1);
  seen->length = strlen(seen->text);
}

static void observe_function(Call *call, Seen *seen) {
  lua_State *L = call->L;
  const Caches *caches = call->context->caches;
  lua_CFunction function = lua_tocfunction(L, -1);
  if (!function) {
    seen->kind = SEEN_FUNCTION;
    seen->detail = function_hash(L, caches);
    return;
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, caches->builtins_ref);
  lua_pushcfunction(L, function);
  bool is_builtin = lua_rawget(L, -2) == LUA_TNUMBER;
  seen->kind = SEEN_BUILTIN;
  seen->detail = lua_tointeger(L, -1);
  lua_pop(L, 2);
  if (!is_builtin) {
    observe_other(L, seen);
  }
}

static void observe_userdata(Call *call, Seen *seen) {
  const Array *array = array_test(call->L, call->context, -1);
  if (!array && (array = composite_test(call->L, call->context, -1))) {
    seen->text = composite_schema(call->L, -1, &seen->length);
  }
  const Callable *callable = array ? NULL : box_test(call->L, call->context, -1, callable_release);
  if (array) {
    seen->kind = SEEN_ARRAY;
    seen->dtype = array_content(array)->dtype;
    seen->rank = array->rank;
    seen->kinds = array_content(array)->kinds;
    seen->detail = array->count <= SMALL_COUNT;
    for (int axis = 0; axis < array->rank; axis++) {
      seen->detail &= array->extent[axis] <= SMALL_COUNT;
    }
  } else if (callable) {
    seen->kind = callable->routine ? SEEN_ROUTINE : SEEN_SOURCE;
    seen->detail = callable->identity;
    seen->object = callable->routine ? (const void *)callable->routine : callable->chain;
  } else {
    observe_other(call->L, seen);
  }
}

void observe(Call *call, Seen *seen) {
  lua_State *L = call->L;
  *seen = (Seen){SEEN_NIL};
  int type = lua_type(L, -1);
  seen->object = type > LUA_TSTRING || type == LUA_TLIGHTUSERDATA ? lua_topointer(L, -1) : NULL;
  switch (type) {
  case LUA_TNIL:
    break;
  case LUA_TBOOLEAN:
    seen->kind = SEEN_BOOLEAN;
    seen->detail = lua_toboolean(L, -1);
    break;
  case LUA_TNUMBER:
    seen->kind = lua_isinteger(L, -1) ? SEEN_INTEGER : SEEN_FLOAT;
    break;
  case LUA_TSTRING:
    seen->kind = SEEN_STRING;
    seen->text = lua_tolstring(L, -1, &seen->length);
    break;
  case LUA_TTABLE:
    seen->kind = SEEN_TABLE;
    seen->detail = lua_getmetatable(L, -1);
    lua_pop(L, (int)seen->detail);
    break;
  case LUA_TFUNCTION:
    observe_function(call, seen);
    break;
  case LUA_TUSERDATA:
    observe_userdata(call, seen);
    break;
  default:
    observe_other(L, seen);
  }
}

// (table [, key]): the field, or without a key the length. A metamethod runs here once for all elements,
// which is the same only if it gives the same each time.
static int read_through_metatable(lua_State *L) {
  bool has_key = lua_gettop(L) > 1;
  for (int i = 0; i < 2; i++) {
    if (has_key) {
      lua_pushvalue(L, 2);
      lua_gettable(L, 1);
    } else {
      lua_len(L, 1);
    }
  }
  bool are_nans = !lua_rawequal(L, -1, -1) && !lua_rawequal(L, -2, -2);
  if (!lua_rawequal(L, -1, -2) && !are_nans) {
    lua_pushliteral(L, "its metamethod gives a different value each time");
    return lua_error(L);
  }
  return 1;
}

static void push_key(lua_State *L, const Read *read) {
  if (read->step == STEP_FIELD) {
    lua_pushlstring(L, read->name, read->name_length);
  } else if (read->step == STEP_ELEMENT) {
    lua_pushinteger(L, read->index);
  } else if (read->step == STEP_BOOLEAN) {
    lua_pushboolean(L, (int)read->index);
  }
}

static void read_table(Call *call, int table, const Read *read, Seen *seen) {
  lua_State *L = call->L;
  if (read->asks_metamethod) {
    call->ran_metamethod = true;
    lua_pushcfunction(L, read_through_metatable);
    lua_pushvalue(L, table);
    push_key(L, read);
    if (lua_pcall(L, read->step == STEP_LENGTH ? 1 : 2, 1, 0) != LUA_OK) {
      *seen = (Seen){SEEN_PROBLEM};
      return;
    }
  } else if (read->step == STEP_LENGTH) {
    lua_pushinteger(L, (lua_Integer)lua_rawlen(L, table));
  } else {
    push_key(L, read);
    lua_rawget(L, table);
  }
  observe(call, seen);
}

static void *upvalue_id(const Call *call, int function, int index) {
  return lua_upvalueid(call->L, call->first_read_index + function, index + 1);
}

static void push_library(lua_State *L, Library library) {
  if (library == LIBRARY_STANDARD) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &standard_library_key);
    return;
  }
  if (library == LIBRARY_LOADED) {
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    return;
  }
  lua_pushliteral(L, "");
  if (!lua_getmetatable(L, -1)) {
    lua_pushnil(L);
  }
  lua_remove(L, -2);
}

// Of a table in the registry from strings to their arrays, which the collector may take at any time.
static const char uploads_key = 0;

static void push_bytes(const Call *call, const Read *read) {
  lua_State *L = call->L;
  if (read->name) {
    lua_pushlstring(L, read->name, read->name_length);
  } else {
    lua_pushvalue(L, call->first_read_index + read->parent);
  }
  int string = lua_gettop(L);
  push_weak_table(L, &uploads_key, "v");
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

void take_step(Call *call, const Read *read, Seen *seen) {
  lua_State *L = call->L;
  int parent = call->first_read_index + read->parent;
  switch (read->step) {
  case STEP_ROOT:
    if (read->index == 0) {
      lua_pushvalue(L, call->function_index);
      *seen = call->function;
      return;
    }
    lua_pushvalue(L, call->first_input_index + (int)read->index - 1);
    break;
  case STEP_UPVALUE:
    if (!lua_getupvalue(L, parent, (int)read->index + 1)) {
      lua_pushnil(L);
    }
    break;
  case STEP_LIBRARY:
    push_library(L, (Library)read->index);
    break;
  case STEP_METATABLE:
    if (!lua_getmetatable(L, parent)) {
      lua_pushnil(L);
    }
    break;
  case STEP_PART:
  case STEP_DICTIONARY:
  case STEP_RECODING:
    composite_step(call, read);
    break;
  case STEP_SAME_UPVALUE:
    lua_pushboolean(L, upvalue_id(call, read->parent, read->upvalues[0]) ==
                           upvalue_id(call, (int)read->index, read->upvalues[1]));
    break;
  case STEP_BYTES:
    push_bytes(call, read);
    break;
  case STEP_SAME:
    lua_pushboolean(L, lua_rawequal(L, parent, call->first_read_index + (int)read->index));
    break;
  case STEP_PIN:
    lua_pushvalue(L, parent);
    observe(call, seen);
    seen->detail =
        seen->kind == SEEN_INTEGER ? lua_tointeger(L, -1) : (Scalar){.real = lua_tonumber(L, -1)}.integer;
    return;
  case STEP_EXTENT:
    lua_pushinteger(L, ((const Array *)lua_touserdata(L, parent))->extent[read->index]);
    break;
  case STEP_ALIGNED:
    lua_pushboolean(L, array_is_aligned(lua_touserdata(L, parent)));
    break;
  case STEP_STAGE:
    push_staged(call, parent, (Dtype)read->index);
    break;
  case STEP_KEYS:
    push_field_names(L, parent);
    break;
  case STEP_WALK:
    walk_push(call);
    *seen = (Seen){SEEN_NIL};
    return;
  case STEP_ENROL:
    lua_pushboolean(L, walk_enrol(call, parent, (int)read->index));
    break;
  case STEP_STRINGS:
    walk_push_strings(call);
    break;
  case STEP_FORM:
    walk_push_form(call, (int)read->index / MAX_FORMS, (int)read->index % MAX_FORMS);
    break;
  default:
    read_table(call, parent, read, seen);
    return;
  }
  observe(call, seen);
}

bool seen_equal(const Seen *a, const Seen *b) {
  if (b->kind == SEEN_TEXT) {
    return a->kind == SEEN_STRING;
  }
  return a->kind == b->kind && a->detail == b->detail && a->dtype == b->dtype && a->rank == b->rank &&
         a->kinds == b->kinds && a->length == b->length &&
         (a->length == 0 || memcmp(a->text, b->text, a->length) == 0);
}
