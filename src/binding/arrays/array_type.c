// How an array behaves as a Lua value: indexing, views, printing and its end.
#include "binding/arguments.h"
#include "binding/arrays/composite.h"
#include "binding/devices/devices.h"
#include "binding/marshal/element.h"
#include "binding/module.h"

// The metamethods' second upvalue holds the methods, and one of these under each property's name.
#define MEMBERS lua_upvalueindex(2)
typedef enum { PROPERTY_SHAPE, PROPERTY_DTYPE, PROPERTY_DEVICE, PROPERTY_COUNT } Property;
static const char *const property_names[PROPERTY_COUNT] = {"shape", "dtype", "device"};

// How many elements tostring shows at each end.
enum { SHOWN_AT_EACH_END = 4 };

// The shape of one row of an array with two or more dimensions.
static void row_shape(const Array *array, Shape *shape) {
  shape->rank = array->rank - 1;
  shape->count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    shape->extent[axis] = array->extent[axis + 1];
    shape->count *= shape->extent[axis];
  }
}

// Pushes a[key] for a key in range.
static void push_item(lua_State *L, Context *context, const Array *array, lua_Integer key) {
  if (array->rank == 1) {
    Content *content = array_content(array);
    element_push(L, content->dtype, content_peek(L, context, content, array->offset + key - 1));
  } else {
    Shape shape;
    row_shape(array, &shape);
    array_push_view(L, context, array, (key - 1) * shape.count, &shape);
  }
}

static void push_property(lua_State *L, Context *context, const Array *array, Property property) {
  if (property == PROPERTY_DTYPE) {
    lua_pushstring(L, dtype_info[array_content(array)->dtype].name);
  } else if (property == PROPERTY_DEVICE) {
    push_device(L, context, array_content(array)->device);
  } else {
    lua_createtable(L, array->rank, 0);
    for (int axis = 0; axis < array->rank; axis++) {
      lua_pushinteger(L, array->extent[axis]);
      lua_rawseti(L, -2, axis + 1);
    }
  }
}

static int array_index(lua_State *L) {
  // A method is found before anything else is looked at, since every operation starts here.
  if (lua_type(L, 2) == LUA_TSTRING) {
    if (lua_rawget(L, MEMBERS) == LUA_TNUMBER) {
      Context *context = context_get(L);
      push_property(L, context, array_require(L, context, 1, "index"), (Property)lua_tointeger(L, -1));
    }
    return 1;
  }
  Context *context = context_get(L);
  const Array *array = array_require(L, context, 1, "index");
  lua_Integer key = lua_tointeger(L, 2); // 0 for a key that is no integer
  if (key < 1 || key > array->extent[0]) {
    return 0;
  }
  push_item(L, context, array, key);
  return 1;
}

static void store_element(lua_State *L, Context *context, Array *array, lua_Integer key) {
  char element[MAX_ELEMENT_BYTES];
  Dtype dtype = array_content(array)->dtype;
  if (!element_store(L, 3, lua_type(L, 3), dtype, element)) {
    raise_error(L, "element %I would be %s, which %s cannot hold", key, push_value_text(L, 3),
                dtype_info[dtype].name);
  }
  array_poke(L, context, array, key - 1, 1, element);
}

static void store_row(lua_State *L, Context *context, const Array *array, lua_Integer key) {
  if (!lua_istable(L, 3) && !array_test(L, context, 3) && !composite_test(L, context, 3)) {
    raise_error(L, "row %I must be given a table or an array, got %s", key, push_value_text(L, 3));
  }
  push_item(L, context, array, key);
  Array *row = lua_touserdata(L, -1);
  lua_getfield(L, MEMBERS, "assign");
  lua_pushvalue(L, -2);
  lua_pushvalue(L, 3);
  lua_call(L, 2, 0);
  array_release(row);
}

static int array_newindex(lua_State *L) {
  Context *context = context_get(L);
  Array *array = array_require(L, context, 1, "index");
  lua_Integer key = check_integer(L, 2, "the index of a write to an array");
  if (key < 1 || key > array->extent[0]) {
    raise_error(L, "index %I is out of range 1..%I", key, (lua_Integer)array->extent[0]);
  }
  if (array->rank == 1) {
    store_element(L, context, array, key);
  } else {
    store_row(L, context, array, key);
  }
  return 0;
}

static int array_length(lua_State *L) {
  lua_pushinteger(L, array_require(L, context_get(L), 1, "length")->extent[0]);
  return 1;
}

static int array_next(lua_State *L) {
  Context *context = context_get(L);
  const Array *array = array_require(L, context, 1, "pairs");
  lua_Integer previous = lua_tointeger(L, 2);
  if (previous < 0 || previous >= array->extent[0]) {
    return 0;
  }
  lua_pushinteger(L, previous + 1);
  push_item(L, context, array, previous + 1);
  return 2;
}

static int array_pairs(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushcclosure(L, array_next, 1);
  lua_pushvalue(L, 1);
  return 2;
}

static int array_compare(lua_State *L) {
  raise_error(L, "arrays cannot be ordered with < or <=: to compare their elements, use gpu.map(a, b, "
                 "function(x, y) return x < y end)");
}

// Appends a run of elements to the string at the top of the stack.
static void append_elements(lua_State *L, Context *context, const Array *array, int64_t first,
                            int64_t count) {
  char elements[2 * SHOWN_AT_EACH_END * MAX_ELEMENT_BYTES];
  Content *content = array_content(array);
  Dtype dtype = content->dtype;
  content_download(L, context, content, array->offset + first, count, elements);
  for (int64_t i = 0; i < count; i++) {
    lua_pushstring(L, first + i == 0 ? "" : ", ");
    element_push(L, dtype, elements + i * dtype_info[dtype].size);
    luaL_tolstring(L, -1, NULL);
    use_decimal_point(L);
    lua_remove(L, -2);
    lua_concat(L, 3);
  }
}

static int array_tostring(lua_State *L) {
  Context *context = context_get(L);
  const Array *array = array_identify(L, context, 1);
  if (array && array_is_freed(array)) {
    lua_pushliteral(L, "gpu.array (freed)");
    return 1;
  }
  array = array_require(L, context, 1, "tostring");
  const Content *content = array_content(array);
  lua_pushfstring(L, "gpu.array %s[%s] %s %s: {", dtype_info[content->dtype].name,
                  push_shape_text(L, array->rank, array->extent),
                  array->storage->is_pinned ? "pinned for" : "on", device_info(content->device)->id);
  if (array->count <= 2 * SHOWN_AT_EACH_END) {
    append_elements(L, context, array, 0, array->count);
  } else {
    append_elements(L, context, array, 0, SHOWN_AT_EACH_END);
    lua_pushliteral(L, ", ...");
    lua_concat(L, 2);
    append_elements(L, context, array, array->count - SHOWN_AT_EACH_END, SHOWN_AT_EACH_END);
  }
  lua_pushliteral(L, "}");
  lua_concat(L, 2);
  return 1;
}

static int array_collect(lua_State *L) {
  Context *context = lua_touserdata(L, lua_upvalueindex(1));
  Array *array = array_identify(L, context, 1);
  if (array && context->runtime) {
    array_release(array);
  }
  return 0;
}

// Not an error once the state is closing: it is what a finalizer of the user's would do then.
static int array_free(lua_State *L) {
  Array *array = array_identify(L, lua_touserdata(L, lua_upvalueindex(1)), 1);
  if (!array) {
    raise_error(L, "free: expected an array, got %s", push_value_text(L, 1));
  }
  if (inside_finalizer(L)) {
    array->condemned = true;
  } else {
    array_release(array);
  }
  return 0;
}

static int array_eval(lua_State *L) {
  Context *context = context_get(L);
  Array *array = array_check(L, context, 1, NULL, context->single_precision);
  if (!array->storage->is_pinned) {
    content_prepare(L, context, array_content(array));
    content_collect_ahead(L, array_content(array));
  }
  lua_settop(L, 1);
  return 1;
}

static int array_slice(lua_State *L) {
  Context *context = context_get(L);
  const Array *array = array_check(L, context, 1, NULL, context->single_precision);
  lua_Integer length = array->extent[0];
  lua_Integer first = check_integer(L, 2, "slice: the first index");
  lua_Integer last = lua_isnoneornil(L, 3) ? length : check_integer(L, 3, "slice: the last index");
  if (first < 1 || last > length || last < first - 1) {
    raise_error(L, "slice: %I..%I is out of range 1..%I", first, last, length);
  }
  Shape shape;
  array_shape(array, &shape);
  int64_t row_count = length > 0 ? array->count / length : 0;
  shape.extent[0] = last - first + 1;
  shape.count = shape.extent[0] * row_count;
  array_push_view(L, context, array, (first - 1) * row_count, &shape);
  return 1;
}

static int array_reshape(lua_State *L) {
  Context *context = context_get(L);
  const Array *array = array_check(L, context, 1, NULL, context->single_precision);
  Shape shape;
  check_shape(L, 2, &shape);
  if (shape.count != array->count) {
    raise_error(L, "reshape: the shape %s holds %I elements, but the array has %I",
                push_shape_text(L, shape.rank, shape.extent), (lua_Integer)shape.count,
                (lua_Integer)array->count);
  }
  array_push_view(L, context, array, 0, &shape);
  return 1;
}

static int array_count(lua_State *L) {
  Context *context = context_get(L);
  const Array *composite = composite_test(L, context, 1);
  lua_pushinteger(L, (composite ? composite : array_require(L, context, 1, "count"))->count);
  return 1;
}

static int is_array(lua_State *L) {
  lua_pushboolean(L, array_test(L, context_get(L), 1) || composite_test(L, context_get(L), 1));
  return 1;
}

static int is_pending(lua_State *L) {
  const Array *array = array_test(L, context_get(L), 1);
  lua_pushboolean(L, array && array_content(array)->node);
  return 1;
}

const luaL_Reg array_functions[] = {
    {"is_pending", is_pending}, {"count", array_count},     {"eval", array_eval},   {"free", array_free},
    {"is_array", is_array},     {"reshape", array_reshape}, {"slice", array_slice}, {NULL, NULL},
};

static const luaL_Reg metamethods[] = {
    {"__index", array_index}, {"__newindex", array_newindex},
    {"__len", array_length},  {"__pairs", array_pairs},
    {"__lt", array_compare},  {"__le", array_compare},
    {"__gc", array_collect},  {"__tostring", array_tostring},
    {"__close", array_free},  {NULL, NULL},
};

void array_type_open(lua_State *L, Context *context, int context_index) {
  int core = lua_gettop(L);
  lua_newtable(L);
  lua_pushliteral(L, "gpu.array");
  lua_setfield(L, -2, "__name");

  lua_pushvalue(L, context_index);
  lua_newtable(L);
  for (Property property = 0; property < PROPERTY_COUNT; property++) {
    lua_pushinteger(L, property);
    lua_setfield(L, -2, property_names[property]);
  }
  lua_pushvalue(L, -1);
  lua_setfield(L, core, "methods");
  luaL_setfuncs(L, metamethods, 2);

  context->array_metatable = lua_topointer(L, -1);
  lua_pushvalue(L, -1);
  context->array_metatable_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  lua_setfield(L, core, "metatable");
}
