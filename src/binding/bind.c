// The values of a routine's arguments, from what the call's reads left on the stack.
#include "binding/call.h"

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

// NULL if it has not been uploaded.
static Array *packed_sequence(const Call *call, int read) {
  lua_getiuservalue(call->L, read_index(call, read), 1);
  Array *packed = lua_touserdata(call->L, -1);
  lua_pop(call->L, 1);
  return packed;
}

static void upload_sequence(Call *call, int number) {
  const Read *read = &call->routine->reads[number];
  CapturedSequence *sequence = lua_touserdata(call->L, read_index(call, number));
  unsigned kinds = sequence->survey.layout.kinds;
  bool tagged = read->is_written || (kinds & (kinds - 1)) != 0;
  sequence_upload(call->L, call->context, read_index(call, read->parent), &sequence->survey, call->device,
                  call->request.single_precision, tagged, &sequence->parts);
  lua_setiuservalue(call->L, read_index(call, number), 1);
}

static bool is_claimed(lua_State *L, int table, int depth, int set) {
  lua_newtable(L);
  sequence_claim(L, table, depth, lua_gettop(L));
  bool claimed = false;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    lua_copy(L, -2, -1);
    claimed |= lua_rawget(L, set) != LUA_TNIL;
  }
  lua_pop(L, 1);
  return claimed;
}

// Each way to a table gets its own copy on the device, and one copy would miss the writes to another.
static void require_one_way_to_written_tables(const Call *call) {
  lua_State *L = call->L;
  const Read *reads = call->routine->reads;
  bool is_shared = false;
  lua_newtable(L);
  int written = lua_gettop(L);
  for (int i = 0; i < call->routine->read_count; i++) {
    if (reads[i].step == STEP_SEQUENCE && reads[i].is_written) {
      is_shared |= !sequence_claim(L, read_index(call, reads[i].parent), reads[i].seen.layout.depth, written);
    }
  }
  for (int i = 0; i < call->routine->read_count; i++) {
    if (reads[i].step == STEP_SEQUENCE && !reads[i].is_written) {
      is_shared |= is_claimed(L, read_index(call, reads[i].parent), reads[i].seen.layout.depth, written);
    } else if (reads[i].step == STEP_ELEMENT) {
      lua_pushvalue(L, read_index(call, reads[i].parent));
      is_shared |= lua_rawget(L, written) != LUA_TNIL;
      lua_pop(L, 1);
    }
  }
  if (is_shared) {
    raise_error(L,
                "cannot compile a write to a table that the function reaches in two ways, such as a row that "
                "is in its matrix twice or is also captured by itself");
  }
  lua_pop(L, 1);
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

// From the state's own generator, so that math.randomseed makes a program repeat.
static int64_t draw_seed(lua_State *L) {
  luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, false);
  lua_getfield(L, -1, "random");
  lua_pushinteger(L, 0);
  lua_call(L, 1, 1);
  int64_t seed = lua_tointeger(L, -1);
  lua_pop(L, 2);
  return seed;
}

static void prepare_argument(Call *call, const Argument *argument) {
  void *object = lua_touserdata(call->L, read_index(call, argument->read));
  switch (argument->source) {
  case FROM_ELEMENTS:
    call_require_device(call, array_content(object)->device);
    array_prepare(call->L, call->context, object);
    break;
  case FROM_ROWS:
  case FROM_CELLS:
  case FROM_TAGS:
    if (!packed_sequence(call, argument->read)) {
      upload_sequence(call, argument->read);
    }
    break;
  case FROM_BOUND:
    call_require_device(call, ((const Callable *)box_at(call->L, read_index(call, argument->read)))->device);
    break;
  case FROM_SEED:
    call->seed = call->has_seed ? call->seed : draw_seed(call->L);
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
  for (int i = 0; i < routine->argument_count; i++) {
    if (routine->arguments[i].is_used) {
      prepare_argument(call, &routine->arguments[i]);
    }
  }
  // Last, since the pending arrays just stored may have been all that shared these.
  bool writes_tables = false;
  for (int i = 0; call->request.purpose != PURPOSE_MAP && i < routine->read_count; i++) {
    if (routine->reads[i].is_written && routine->reads[i].step != STEP_SEQUENCE) {
      array_make_writable(call->L, call->context, lua_touserdata(call->L, read_index(call, i)));
    }
    writes_tables |= routine->reads[i].is_written && routine->reads[i].step == STEP_SEQUENCE;
  }
  if (writes_tables) {
    require_one_way_to_written_tables(call);
  }
}

static Bound integer(int64_t value) {
  return (Bound){.scalar = {.integer = value}};
}

Bound array_bound(const Array *array) {
  Content *content = array_content(array);
  return (Bound){content, .scalar = {.integer = array->offset * dtype_info[content->dtype].size}};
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

static Bound sequence_value(const Call *call, const Argument *argument) {
  const CapturedSequence *sequence = lua_touserdata(call->L, read_index(call, argument->read));
  const SequenceRow *root = &sequence->survey.root;
  const SequenceParts *parts = &sequence->parts;
  if (argument->source == FROM_ROOT_ROW) {
    return integer((int64_t[]){root->base, root->first, root->count, root->length}[argument->index]);
  }
  size_t offset = argument->source == FROM_ROWS    ? parts->rows
                  : argument->source == FROM_CELLS ? parts->cells
                                                   : parts->tags;
  return (Bound){array_content(packed_sequence(call, argument->read)),
                 .scalar = {.integer = (int64_t)offset}};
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
  case FROM_BOUND:
    return ((const Callable *)box_at(L, index))->arguments[argument->index];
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
  default:
    return sequence_value(call, argument);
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
  // The bound arguments alone hold the packed tables now, unless they are to be read back.
  for (int i = 0; i < call->routine->read_count; i++) {
    const Read *read = &call->routine->reads[i];
    Array *packed = read->step == STEP_SEQUENCE && !read->is_written ? packed_sequence(call, i) : NULL;
    if (packed) {
      array_release(packed);
    }
  }
}

void bound_release(Bound *arguments, int count) {
  for (int i = 0; i < count; i++) {
    content_release(arguments[i].content);
  }
}

void call_write_back(Call *call) {
  for (int i = 0; i < call->routine->read_count; i++) {
    const Read *read = &call->routine->reads[i];
    Array *packed = read->step == STEP_SEQUENCE && read->is_written ? packed_sequence(call, i) : NULL;
    if (packed) {
      const CapturedSequence *sequence = lua_touserdata(call->L, read_index(call, i));
      sequence_write_back(call->L, call->context, read_index(call, read->parent), packed, &sequence->survey,
                          &sequence->parts, call->request.single_precision);
      array_release(packed);
    }
  }
}

void callable_release(void *body) {
  Callable *callable = body;
  bound_release(callable->arguments, callable->count);
  routine_release(callable->routine);
  for (int i = 0; callable->chain && i < callable->chain->link_count; i++) {
    routine_release(callable->chain->links[i]);
  }
}
