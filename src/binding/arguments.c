#include "binding/arguments.h"

#include <string.h>

bool test_integer(lua_State *L, int index, lua_Integer *value) {
  int exact = 0;
  *value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &exact) : 0;
  return exact;
}

lua_Integer check_integer(lua_State *L, int index, const char *what) {
  lua_Integer value;
  if (!test_integer(L, index, &value)) {
    raise_error(L, "%s must be an integer, got %s", what, push_value_text(L, index));
  }
  return value;
}

static int64_t check_extent(lua_State *L, int index) {
  lua_Integer extent;
  if (!test_integer(L, index, &extent) || extent < 0) {
    raise_error(L, "a shape is a count or a list of counts, and %s is not a count",
                push_value_text(L, index));
  }
  return extent;
}

void check_shape(lua_State *L, int index, Shape *shape) {
  if (lua_istable(L, index)) {
    lua_Unsigned rank = lua_rawlen(L, index);
    if (rank < 1 || rank > MAX_RANK) {
      raise_error(L, "a shape has 1 to %d dimensions, got %I", MAX_RANK, (lua_Integer)rank);
    }
    shape->rank = (int)rank;
    for (int axis = 0; axis < shape->rank; axis++) {
      lua_rawgeti(L, index, axis + 1);
      shape->extent[axis] = check_extent(L, -1);
      lua_pop(L, 1);
    }
  } else {
    shape->rank = 1;
    shape->extent[0] = check_extent(L, index);
  }
  count_shape(L, shape);
}

void count_shape(lua_State *L, Shape *shape) {
  // An empty axis does not excuse the others: strides are products of some of them.
  int64_t product = 1;
  bool empty = false;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (shape->extent[axis] == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, shape->extent[axis], &product) || product > MAX_ELEMENTS) {
      raise_error(L, "the shape %s is too large: an array holds at most 2^48 elements",
                  push_shape_text(L, shape->rank, shape->extent));
    }
  }
  shape->count = empty ? 0 : product;
}

const char *test_name(lua_State *L, int index) {
  size_t length = 0;
  const char *name = lua_type(L, index) == LUA_TSTRING ? lua_tolstring(L, index, &length) : NULL;
  return name && strlen(name) == length ? name : NULL;
}

static bool is_among(const char *name, const char *const *names) {
  while (*names && strcmp(*names, name) != 0) {
    names++;
  }
  return *names != NULL;
}

Dtype check_dtype(lua_State *L, int index) {
  static const char *const composite[] = {"string", "any", "record", NULL};
  const char *name = test_name(L, index);
  if (!name) {
    raise_error(L, "a dtype is a name such as \"f32\", got %s", push_value_text(L, index));
  }
  Dtype dtype = dtype_named(name);
  if (dtype != DTYPE_NONE) {
    return dtype;
  }
  if (is_among(name, composite)) {
    raise_error(L, "the dtype '%s' cannot be used here: only a number type or bool can", name);
  }
  raise_error(
      L,
      "unknown dtype '%s' (expected f64, f32, i64, i32, i16, i8, u32, u16, u8, bool, string, any or record)",
      name);
}

// The key is at the top of the stack.
static _Noreturn void raise_unknown_option(lua_State *L, const char *const *names) {
  const char *name = test_name(L, -1);
  const char *key = name ? lua_pushfstring(L, "'%s'", name) : push_value_text(L, -1);
  luaL_Buffer known;
  luaL_buffinit(L, &known);
  for (int i = 0; names[i]; i++) {
    luaL_addstring(&known, i == 0 ? "" : names[i + 1] ? ", " : " or ");
    luaL_addstring(&known, names[i]);
  }
  luaL_pushresult(&known);
  raise_error(L, "unknown option %s (expected %s)", key, lua_tostring(L, -1));
}

bool check_options(lua_State *L, int index, const char *const *names) {
  int type = lua_type(L, index);
  if (type == LUA_TNONE || type == LUA_TNIL) {
    return false;
  }
  if (type == LUA_TSTRING && is_among("dtype", names)) {
    lua_createtable(L, 0, 1);
    lua_pushvalue(L, index);
    lua_setfield(L, -2, "dtype");
    lua_replace(L, index);
    return true;
  }
  if (type != LUA_TTABLE) {
    raise_error(L, "expected a table of options, got %s", push_value_text(L, index));
  }
  lua_pushnil(L);
  while (lua_next(L, index)) {
    lua_pop(L, 1);
    const char *name = test_name(L, -1);
    if (!name || !is_among(name, names)) {
      raise_unknown_option(L, names);
    }
  }
  return true;
}

bool boolean_option(lua_State *L, int index, const char *name, bool otherwise) {
  int type = lua_getfield(L, index, name);
  if (type != LUA_TNIL && type != LUA_TBOOLEAN) {
    raise_error(L, "the option '%s' must be true or false, got %s", name, push_value_text(L, -1));
  }
  bool value = type == LUA_TNIL ? otherwise : lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

bool precision_option(lua_State *L, int index, bool otherwise) {
  bool single = otherwise;
  if (lua_getfield(L, index, "precision") != LUA_TNIL) {
    const char *name = test_name(L, -1);
    Dtype dtype = name ? dtype_named(name) : DTYPE_NONE;
    if (!dtype_is_float(dtype)) {
      raise_error(L, "the option 'precision' must be \"f32\" or \"f64\", got %s", push_value_text(L, -1));
    }
    single = dtype == DTYPE_F32;
  }
  lua_pop(L, 1);
  return single;
}

int64_t steps_option(lua_State *L, int index, int64_t otherwise) {
  lua_Integer steps = lua_getfield(L, index, "steps") == LUA_TNIL ? otherwise : 0;
  if (lua_toboolean(L, -1) && (!test_integer(L, -1, &steps) || steps < 1)) {
    raise_error(L, "the option 'steps' must be a positive count or false, got %s", push_value_text(L, -1));
  }
  lua_pop(L, 1);
  return steps;
}
