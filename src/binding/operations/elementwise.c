// gpu.map, gpu.generate and gpu.each.
#include "binding/arguments.h"
#include "binding/arrays/composite.h"
#include "binding/arrays/foreign.h"
#include "binding/fusion/node.h"
#include "binding/interpreter/interpreter.h"
#include "binding/marshal/marshal.h"
#include "binding/module.h"

#include <string.h>

static void require_function(lua_State *L, int index, const char *operation) {
  if (!lua_isfunction(L, index)) {
    raise_error(L, "%s: expected a function, got %s", operation, push_value_text(L, index));
  }
}

// In place of a count of skipped rows: the call is on a whole array.
enum { WHOLE = -1 };

static void use_coordinates(Call *call) {
  call->request.rank = (uint8_t)call->shape.rank;
  call->request.is_small = call->shape.count <= SMALL_COUNT;
}

static void skip_rows(Call *call, int64_t skipped_rows) {
  Request *request = &call->request;
  if (skipped_rows != WHOLE) {
    call->skipped_rows = skipped_rows;
    request->is_part = true;
    request->has_whole_indices = request->indexed && call->shown == &call->shape;
    request->is_small &= skipped_rows <= SMALL_COUNT;
  }
}

// Removes the first argument, which counts the rows that come before a part's, or is nil.
static int64_t take_skipped_rows(lua_State *L) {
  lua_Integer skipped_rows = luaL_optinteger(L, 1, WHOLE);
  lua_remove(L, 1);
  return skipped_rows;
}

static _Noreturn void raise_mismatch(lua_State *L, const Shape *shape, const Array *array) {
  const char *so_far = push_shape_text(L, shape->rank, shape->extent);
  raise_error(L, "the shapes %s and %s do not match", so_far, push_shape_text(L, array->rank, array->extent));
}

// Grows `shape` to hold the array too. Axes are matched from the last, and one of extent 1 repeats.
static void broadcast(lua_State *L, Shape *shape, const Array *array) {
  if (shape->rank == 0 || array_has_shape(array, shape)) {
    array_shape(array, shape);
    return;
  }
  Shape wider = {shape->rank > array->rank ? shape->rank : array->rank};
  for (int back = 1; back <= wider.rank; back++) {
    int64_t a = back <= shape->rank ? shape->extent[shape->rank - back] : 1;
    int64_t b = back <= array->rank ? array->extent[array->rank - back] : 1;
    if (a != b && a != 1 && b != 1) {
      raise_mismatch(L, shape, array);
    }
    wider.extent[wider.rank - back] = a == 1 ? b : a;
  }
  count_shape(L, &wider);
  *shape = wider;
}

// Finds the arrays among the inputs, and the device that they share. Returns whether any may be composite.
static bool find_arrays(Call *call, Array **arrays, int input_count) {
  lua_State *L = call->L;
  bool has_composite = false;
  for (int i = 0; i < input_count; i++) {
    int type = lua_type(L, i + 1);
    arrays[i] = type == LUA_TUSERDATA ? array_test(L, call->context, i + 1) : NULL;
    if (type == LUA_TUSERDATA && !arrays[i]) {
      arrays[i] = composite_test(L, call->context, i + 1);
      has_composite = true;
    }
    if (arrays[i]) {
      call->device = call->device ? call->device : array_content(arrays[i])->device;
      call_require_device(call, array_content(arrays[i])->device);
    } else if (type != LUA_TTABLE && type != LUA_TNUMBER && type != LUA_TBOOLEAN && type != LUA_TSTRING) {
      raise_error(L, "expected an array, a table or a number, got %s", push_value_text(L, i + 1));
    }
  }
  call->device = call->device ? call->device : context_device(L, call->context);
  return has_composite;
}

// An object such as a vector is a constant input, as a number is.
static bool is_one_object(lua_State *L, int index) {
  int top = lua_gettop(L);
  lua_pushnil(L);
  bool is_object = lua_rawlen(L, index) == 0 && lua_next(L, index) && lua_getmetatable(L, index) &&
                   luaL_getmetafield(L, index, "__len") == LUA_TNIL;
  lua_settop(L, top);
  return is_object;
}

static bool has_jagged_input(const Call *call, int input_count) {
  for (int i = 1; i <= input_count; i++) {
    if (composite_test(call->L, call->context, i) && composite_is_jagged(call->L, i)) {
      return true;
    }
  }
  return false;
}

static int push_pending(Call *call, Array *const *inputs) {
  if (call->routine->schemas.bytes) {
    return composite_push(call, inputs);
  }
  node_push(call, inputs);
  return call->routine->result_count;
}

static int push_with_columns(Call *call) {
  Array *columns[MAX_COLUMNS];
  for (int i = 0, input = 0; i < call->routine->input_count; i++) {
    int read = call->routine->input_reads[i];
    while (read == PLAIN_INPUT && call->request.input_kinds[input] != INPUT_ELEMENT) {
      input++;
    }
    columns[i] = lua_touserdata(call->L, read == PLAIN_INPUT ? ++input : call->first_read_index + read);
  }
  return push_pending(call, columns);
}

static int push_results(Call *call, Array *const *plain, bool has_composite) {
  bool is_interpreted = call->request.target.is_interpreted;
  int count = is_interpreted  ? interpreter_run(call, "map", NULL)
              : has_composite ? push_with_columns(call)
                              : push_pending(call, plain);
  if (is_interpreted || call->context->verifies) {
    if (!is_interpreted) {
      interpreter_verify(call, count);
    }
    interpreter_note_maker(call, count);
  }
  return count;
}

// Leaves first in `arrays` the plain ones that give an element each.
static void classify_inputs(Call *call, Array **arrays, int input_count, bool has_composite) {
  Request *request = &call->request;
  int count = 0;
  for (int i = 0; i < input_count; i++) {
    if (!arrays[i]) {
      request->input_kinds[i] = INPUT_VALUE;
    } else if (arrays[i]->count != call->shape.count) {
      request->input_kinds[i] = INPUT_BROADCAST;
      use_coordinates(call);
    } else if (has_composite && composite_test(call->L, call->context, i + 1)) {
      request->input_kinds[i] = INPUT_COLUMNS;
    } else {
      request->input_kinds[i] = INPUT_ELEMENT;
      request->input_dtypes[i] = array_content(arrays[i])->dtype;
      arrays[count++] = arrays[i];
    }
  }
}

static int find_function(lua_State *L) {
  int index = 1, top = lua_gettop(L);
  while (index <= top && !lua_isfunction(L, index)) {
    index++;
  }
  if (index > top) {
    raise_error(L, "map: expected a function after the data");
  }
  if (index > MAX_INPUTS + 1) {
    raise_error(L, "map: there are %d inputs, and at most %d are allowed", index - 1, MAX_INPUTS);
  }
  return index;
}

static int map_rows(lua_State *L, int64_t skipped_rows) {
  Context *context = context_get(L);
  Call call;
  call_begin(&call, L, context, PURPOSE_MAP, find_function(L));
  Request *request = &call.request;
  int argument_count = lua_gettop(L);
  int input_count = request->input_count = (uint8_t)(call.function_index - 1);
  if (call_read_options(&call, call.function_index + 1, "index")) {
    request->indexed = boolean_option(L, call.function_index + 1, "index", false);
  }
  Array *arrays[MAX_INPUTS];
  int copies[MAX_INPUTS], copy_count = 0;
  bool has_composite = find_arrays(&call, arrays, input_count);
  for (int i = 0; i < input_count; i++) {
    if (!arrays[i] && lua_istable(L, i + 1) && !is_one_object(L, i + 1)) {
      arrays[i] = table_convert(L, context, i + 1, call.device, DTYPE_NONE, request->single_precision, true);
      has_composite |= !array_test(L, context, -1);
      lua_replace(L, copies[copy_count++] = i + 1);
    }
  }
  if (copy_count > 0) {
    array_test_stack(L, context);
  }
  if (has_composite && has_jagged_input(&call, input_count)) {
    lua_settop(L, argument_count);
    composite_call(L, context, "map_jagged", argument_count, LUA_MULTRET);
    return lua_gettop(L);
  }
  for (int i = 0; i < input_count; i++) {
    if (arrays[i]) {
      broadcast(L, &call.shape, arrays[i]);
    }
  }
  if (call.shape.rank == 0) {
    raise_error(L, "map: expected an array or a table before the function");
  }
  if (request->indexed) {
    use_coordinates(&call);
  }
  classify_inputs(&call, arrays, input_count, has_composite);
  skip_rows(&call, skipped_rows);
  call_specialise(&call);
  int count = push_results(&call, arrays, has_composite);
  // The node holds the tables' copies now, and lets them go when it has run.
  while (copy_count > 0) {
    Array *copy = array_identify(L, context, copies[--copy_count]);
    if (copy) {
      array_release(copy);
    } else {
      luaL_checkstack(L, 1, NULL);
      lua_pushvalue(L, copies[copy_count]);
      composite_call(L, context, "free", 1, 0);
    }
  }
  return count;
}

static int map(lua_State *L) {
  int foreign = foreign_find(L, context_get(L));
  return foreign ? foreign_call(L, foreign, "map") : map_rows(L, WHOLE);
}

// (skipped rows, ...): as map, for the rows of a longer array that follow so many.
static int map_part(lua_State *L) {
  return map_rows(L, take_skipped_rows(L));
}

// (shape, function [, options])
static void begin_for_shape(Call *call, lua_State *L, Purpose purpose, const char *operation) {
  Context *context = context_get(L);
  call_begin(call, L, context, purpose, 2);
  check_shape(L, 1, &call->shape);
  require_function(L, 2, operation);
  call_read_options(call, 3, NULL);
  call->device = context_device(L, context);
  call->may_change_device = true;
  call->request.indexed = true;
  use_coordinates(call);
}

static int generate_rows(lua_State *L, int64_t skipped_rows, const Shape *shown) {
  Call call;
  begin_for_shape(&call, L, PURPOSE_MAP, "generate");
  if (shown) {
    luaL_argcheck(L, shown->count == call.shape.count, 1, "of another size");
    call.shown = shown;
  }
  skip_rows(&call, skipped_rows);
  call_specialise(&call);
  return push_results(&call, NULL, false);
}

static int generate(lua_State *L) {
  return generate_rows(L, WHOLE, NULL);
}

// (skipped rows, shape, function [, options]): as map_part.
static int generate_part(lua_State *L) {
  return generate_rows(L, take_skipped_rows(L), NULL);
}

// (shown, shape, function, options [, skipped rows]): as generate, but a fault names its element in the first
// shape. The rows are of that shape, and the function's indices do not count them.
static int generate_as(lua_State *L) {
  Shape shown;
  check_shape(L, 1, &shown);
  lua_Integer skipped_rows = luaL_optinteger(L, 5, WHOLE);
  lua_settop(L, 4);
  lua_remove(L, 1);
  return generate_rows(L, skipped_rows, &shown);
}

static int each_of_rows(lua_State *L, int64_t skipped_rows) {
  Call call;
  begin_for_shape(&call, L, PURPOSE_EACH, "each");
  skip_rows(&call, skipped_rows);
  call.request.has_whole_indices = false;
  call_specialise(&call);
  if (call.request.target.is_interpreted) {
    return interpreter_run(&call, "each", NULL);
  }
  node_run(&call, NULL);
  return 0;
}

static int each(lua_State *L) {
  return each_of_rows(L, WHOLE);
}

// (skipped rows, shape, function): as each, but a fault counts those rows. The function's indices do not.
static int each_part(lua_State *L) {
  return each_of_rows(L, take_skipped_rows(L));
}

const luaL_Reg elementwise_functions[] = {
    {"map", map},
    {"generate", generate},
    {"generate_as", generate_as},
    {"each", each},
    {"each_part", each_part},
    {"map_part", map_part},
    {"generate_part", generate_part},
    {NULL, NULL},
};
