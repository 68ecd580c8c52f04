// The values of a routine's arguments, from what the call's reads left on the stack.
#include "binding/captured/walk.h"

#include <lualib.h>

static int read_index(const Call *call, int read) {
  return call->first_read_index + read;
}

void call_require_device(const Call *call, const Device *device) {
  if (device != call->device) {
    raise_error(call->L, "arrays on %s and %s cannot be used together: move one with its method 'to'",
                device_info(call->device)->id, device_info(device)->id);
  }
}

// The string stays in a table, so that routines and faults can point to it.
static const char *caller_position(const Call *call) {
  lua_State *L = call->L;
  lua_rawgeti(L, LUA_REGISTRYINDEX, call->context->caches->callers_ref);
  push_user_position(L);
  lua_pushvalue(L, -1);
  if (lua_rawget(L, -3) == LUA_TNIL) {
    lua_copy(L, -2, -1);
    lua_pushvalue(L, -1);
    lua_pushvalue(L, -1);
    lua_rawset(L, -5);
  }
  const char *position = lua_tostring(L, -1);
  lua_pop(L, 3);
  return position;
}

// The program's, so that math.randomseed makes it repeat. If it has none, one that it cannot see.
static void push_random(lua_State *L) {
  static const char own_key;
  int top = lua_gettop(L);
  if ((lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) != LUA_TTABLE ||
       lua_getfield(L, -1, LUA_MATHLIBNAME) != LUA_TTABLE || lua_getfield(L, -1, "random") == LUA_TNIL) &&
      lua_rawgetp(L, LUA_REGISTRYINDEX, &own_key) == LUA_TNIL) {
    luaopen_math(L);
    lua_getfield(L, -1, "random");
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &own_key);
  }
  lua_replace(L, top + 1);
  lua_settop(L, top + 1);
}

int64_t draw_seed(lua_State *L) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_random(L);
  lua_pushinteger(L, 0);
  lua_call(L, 1, 1);
  int64_t seed = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return seed;
}

void call_draw_seed(Call *call) {
  call->seed = call->has_seed ? call->seed : draw_seed(call->L);
  call->has_seed = true;
}

static void prepare_argument(Call *call, const Argument *argument) {
  void *object = lua_touserdata(call->L, read_index(call, argument->read));
  switch (argument->source) {
  case FROM_ELEMENTS:
    call_require_device(call, array_content(object)->device);
    array_prepare(call->L, call->context, object);
    break;
  case FROM_WALK:
    walk_prepare(call, argument);
    break;
  case FROM_BOUND:
    call_require_device(call, ((const Callable *)box_at(call->L, read_index(call, argument->read)))->device);
    break;
  case FROM_SEED:
    call_draw_seed(call);
    break;
  case FROM_CALLER:
    call->caller = caller_position(call);
    break;
  default:
    break;
  }
}

void call_prepare(Call *call) {
  const Routine *routine = call->routine;
  if (routine->stages_tables) {
    check_staged_apart(call);
  }
  for (int i = 0; i < routine->argument_count; i++) {
    if (routine->arguments[i].is_used) {
      prepare_argument(call, &routine->arguments[i]);
    }
  }
  // Last, since the pending arrays just stored may have been all that shared these.
  for (int i = 0; call->request.purpose != PURPOSE_MAP && i < routine->read_count; i++) {
    if (routine->reads[i].is_written) {
      array_make_writable(call->L, call->context, lua_touserdata(call->L, read_index(call, i)));
    }
  }
}

static Bound integer(int64_t value) {
  return (Bound){.scalar = {.integer = value}};
}

Bound array_bound(const Array *array) {
  Content *content = array_content(array);
  int size = dtype_info[content->dtype].size;
  return (Bound){content, .scalar = {.integer = array->offset * size},
                 .bytes = (size_t)(array->count * size)};
}

// Axes are matched from the last, and one of extent 1 repeats.
static int64_t broadcast_stride(const Array *array, int rank, int axis) {
  int own = axis - (rank - array->rank);
  int64_t stride = own >= 0 && array->extent[own] != 1;
  for (int inner = own + 1; stride > 0 && inner < array->rank; inner++) {
    stride *= array->extent[inner];
  }
  return stride;
}

int64_t call_skipped_elements(const Call *call) {
  return call->shown->count > 0 ? call->skipped_rows * (call->shown->count / call->shown->extent[0]) : 0;
}

static Bound argument_value(const Call *call, const Argument *argument, const Bound *earlier) {
  lua_State *L = call->L;
  int index = read_index(call, argument->read);
  switch (argument->source) {
  case FROM_NUMBER:
    if (argument->type == IR_INT) {
      return integer(lua_tointeger(L, index));
    }
    return (Bound){.scalar = {.real = argument->type == IR_F32 ? (float)lua_tonumber(L, index)
                                                               : lua_tonumber(L, index)}};
  case FROM_ELEMENTS:
    return array_bound(lua_touserdata(L, index));
  case FROM_EXTENT:
    return integer(((const Array *)lua_touserdata(L, index))->extent[argument->index]);
  case FROM_STRIDE:
    return integer(broadcast_stride(lua_touserdata(L, index), call->shape.rank, argument->index));
  case FROM_SHAPE:
    return integer(call->shape.extent[argument->index]);
  case FROM_SKIPPED:
    return integer(argument->index == 0 ? call->skipped_rows : call_skipped_elements(call));
  case FROM_INVERSE: {
    int64_t extent = call->shape.extent[argument->index];
    return integer(extent > 1 ? INT64_MAX / extent + 1 : INT64_MIN);
  }
  case FROM_BOUND:
    return ((const Callable *)box_at(L, index))->arguments[argument->index];
  case FROM_ITEMS:
    return array_bound(lua_touserdata(L, call->first_items_index + argument->index));
  case FROM_ROOM:
    return integer(call->item_room[argument->index]);
  case FROM_SEED:
    return integer(call->seed);
  case FROM_STEPS:
    return integer(call->steps);
  case FROM_CALLER:
    return (Bound){.caller = call->caller};
  case FROM_NOWHERE:
  case FROM_CONSTANT:
    return (Bound){.scalar = argument->constant};
  case FROM_FORMULA: {
    const int *from = argument->operands;
    Scalar operands[] = {earlier[from[0]].scalar, earlier[from[1]].scalar, earlier[from[2]].scalar};
    return (Bound){.scalar = routine_compute(call->routine, argument, operands)};
  }
  case FROM_ADDRESS:
    return integer((int64_t)(uintptr_t)lua_topointer(L, index));
  default:
    return walk_argument(call, argument);
  }
}

void call_bind(const Call *call, Bound *arguments) {
  for (int i = 0; i < call->routine->argument_count; i++) {
    const Argument *argument = &call->routine->arguments[i];
    arguments[i] = argument->is_used ? argument_value(call, argument, arguments) : (Bound){0};
    if (arguments[i].content) {
      content_retain(arguments[i].content);
    }
  }
  if (call->routine->atlas && call->request.purpose == PURPOSE_MAP && call->routine->list_count == 0) {
    walk_release(call);
  }
}

void bound_release(Bound *arguments, int count) {
  for (int i = 0; i < count; i++) {
    content_release(arguments[i].content);
  }
}

bool call_write_back(Call *call) {
  if (call->routine->atlas) {
    if (!ledger_finish(call)) {
      return false;
    }
    walk_release(call);
  }
  copy_back_staged(call);
  return true;
}

void callable_release(void *body) {
  Callable *callable = body;
  bound_release(callable->arguments, callable->count);
  routine_release(callable->routine);
  for (int i = 0; callable->chain && i < callable->chain->link_count; i++) {
    routine_release(callable->chain->links[i]);
  }
}
