// The start of a call, and its options.
#include "binding/calls/call.h"

#include "binding/arguments.h"
#include "binding/arrays/composite.h"
#include "binding/limits.h"

#include <string.h>

// Each thread has room for this many cells of a table, or levels of recursion.
enum { DEFAULT_CAPACITY = 1024, MAX_ROOM = 16384 };

void call_begin(Call *call, lua_State *L, Context *context, Purpose purpose, int function_index) {
  call->L = L;
  call->context = context;
  call->device = NULL;
  call->target = NULL;
  call->may_change_device = call->has_fixed_function = call->ran_metamethod = call->must_read_again = false;
  memset(&call->request, 0, sizeof call->request);
  call->request.purpose = purpose;
  call->request.single_precision = context->single_precision;
  call->steps = limits_default_steps(context, context->steps);
  call->request.capacity = DEFAULT_CAPACITY;
  call->has_seed = false;
  call->shown = &call->shape;
  call->shape.rank = 0;
  call->shape.count = 0;
  call->function_index = function_index;
  call->first_input_index = 1;
  call->caller = NULL;
  call->routine = NULL;
  call->job = NULL;
  call->advice = NULL;
}

// Whether the value at the top of the stack names a plain dtype, or lists such names and nothing else.
static bool names_plain_dtypes(lua_State *L, bool may_be_list) {
  if (!may_be_list || !lua_istable(L, -1)) {
    return test_name(L, -1) && dtype_named(test_name(L, -1)) != DTYPE_NONE;
  }
  lua_Unsigned count = 0, length = lua_rawlen(L, -1);
  bool are_plain = length > 0 && length <= MAX_RESULTS;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1), count++) {
    are_plain &= names_plain_dtypes(L, false);
  }
  return are_plain && count == length;
}

static void read_dtypes(Call *call, int options) {
  lua_State *L = call->L;
  Request *request = &call->request;
  int type = lua_getfield(L, options, "dtype");
  if (type != LUA_TNIL && !names_plain_dtypes(L, true)) {
    composite_call(L, call->context, "describe_dtype", 1, 1);
    request->dtype_root = (uint8_t)(lua_gettop(L) - call->first_input_index + 1);
    return;
  }
  if (type == LUA_TTABLE) {
    lua_Unsigned count = lua_rawlen(L, -1);
    for (; request->dtype_count < count; lua_pop(L, 1)) {
      lua_rawgeti(L, -1, request->dtype_count + 1);
      request->dtypes[request->dtype_count++] = check_dtype(L, -1);
    }
  } else if (type != LUA_TNIL) {
    request->dtypes[request->dtype_count++] = check_dtype(L, -1);
    request->dtype_is_for_all = true;
  }
  lua_pop(L, 1);
}

static int room_option(lua_State *L, int options, const char *name, int otherwise) {
  lua_Integer room = otherwise;
  if (lua_getfield(L, options, name) != LUA_TNIL &&
      (!test_integer(L, -1, &room) || room < 1 || room > MAX_ROOM)) {
    raise_error(L, "the option '%s' must be a count from 1 to %d, got %s", name, MAX_ROOM,
                push_value_text(L, -1));
  }
  lua_pop(L, 1);
  return (int)room;
}

bool call_read_options(Call *call, int index, const char *extra) {
  lua_State *L = call->L;
  if (lua_gettop(L) < index) {
    return false;
  }
  if (lua_gettop(L) > index) {
    raise_error(L, "too many arguments: the function comes after the data, and only options after it");
  }
  const char *const names[] = {"dtype", "precision", "fast",     "checks", "steps",
                               "seed",  "depth",     "capacity", extra,    NULL};
  if (!check_options(L, index, names)) {
    return false;
  }
  Request *request = &call->request;
  read_dtypes(call, index);
  request->single_precision = precision_option(L, index, request->single_precision);
  request->fast = boolean_option(L, index, "fast", false);
  request->unchecked = !limits_checks_option(L, call->context, index);
  call->steps = limits_steps_option(L, call->context, index, call->steps);
  request->capacity = room_option(L, index, "capacity", request->capacity);
  request->depth = room_option(L, index, "depth", request->depth);
  call->has_seed = lua_getfield(L, index, "seed") != LUA_TNIL;
  call->seed = call->has_seed ? check_integer(L, -1, "the option 'seed'") : 0;
  lua_pop(L, 1);
  return true;
}
