// What lua/gpu/program.lua is written with.
#include "runtime/programs/hand_written.h"
#include "binding/box.h"
#include "binding/module.h"

#include "binding/arguments.h"
#include "binding/devices/devices.h"
#include "binding/limits.h"

#include <string.h>

// Its user value keeps the program.
typedef struct {
  Entry *entry;
  Device *device;
  Program *program; // of a program's box only
} Handle;

static void release_program(void *handle) {
  program_release(((Handle *)handle)->program);
}

// The collector may close it before a finalizer of the user's that still has it.
static void release_entry(void *handle) {
  ((Handle *)handle)->entry = NULL;
}

static Handle *check_handle(lua_State *L, Context *context, void (*release)(void *)) {
  Handle *handle = box_test(L, context, 1, release);
  if (!handle) {
    raise_error(L, "attempt to use a program that was collected");
  }
  return handle;
}

// (device, text): the program, and its signatures.
static int build_program(lua_State *L) {
  Context *context = context_get(L);
  limits_require_programs(L, context);
  size_t length;
  const char *text = luaL_checklstring(L, 2, &length);
  Handle *handle = box_push(L, context, sizeof(Handle), release_program);
  handle->device = check_device(L, context, 1);
  int index = lua_gettop(L);
  context_check(L, context, program_acquire_hand_written(handle->device, text, length, &handle->program));
  lua_settop(L, index);
  lua_pushstring(L, program_signatures(handle->program));
  return 2;
}

static void set_integer(lua_State *L, const char *name, uint64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, name);
}

// (program, symbol): the kernel, and its limits.
static int find_entry(lua_State *L) {
  Context *context = context_get(L);
  const char *symbol = luaL_checkstring(L, 2);
  Handle *handle = box_push(L, context, sizeof(Handle), release_entry);
  const Handle *program = check_handle(L, context, release_program);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  EntryLimits limits;
  handle->device = program->device;
  context_check(L, context, program_find_entry(program->program, symbol, &handle->entry, &limits));
  lua_createtable(L, 0, 3);
  set_integer(L, "max_threads", limits.max_threads);
  set_integer(L, "shared_bytes", limits.shared_bytes);
  if (limits.required_threads[0] > 0) {
    lua_createtable(L, 3, 0);
    for (int axis = 0; axis < 3; axis++) {
      lua_pushinteger(L, limits.required_threads[axis]);
      lua_rawseti(L, -2, axis + 1);
    }
    lua_setfield(L, -2, "required_threads");
  }
  return 2;
}

// (shape, dtype, device)
static int new_zeroed(lua_State *L) {
  Context *context = context_get(L);
  Shape shape;
  check_shape(L, 1, &shape);
  Dtype dtype = check_dtype(L, 2);
  Array *array = array_push(L, context, check_device(L, context, 3), dtype, &shape);
  context_check(L, context, buffer_zero(array_prepare(L, context, array)->buffer));
  return 1;
}

static int settle(lua_State *L) {
  Context *context = context_get(L);
  content_check(L, context, array_prepare(L, context, array_require(L, context, 1, "settle")));
  return 0;
}

static int checked_shape(lua_State *L) {
  Shape shape;
  check_shape(L, 1, &shape);
  lua_createtable(L, shape.rank, 0);
  for (int axis = 0; axis < shape.rank; axis++) {
    lua_pushinteger(L, shape.extent[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_pushinteger(L, shape.count);
  return 2;
}

// Launching

enum { ENTRY = 1, LAUNCH, GROUPS, THREADS, VALUES, PARAMETERS };

typedef struct {
  int count;
  Array *arrays[LAUNCH_MAX_ARGUMENTS]; // NULL for other arguments
  EntryArgument arguments[LAUNCH_MAX_ARGUMENTS];
} Arguments;

static lua_Integer integer_at(lua_State *L, int list, int position) {
  lua_rawgeti(L, list, position);
  lua_Integer integer = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return integer;
}

// Leaves the values on the stack.
static void read_arguments(lua_State *L, Context *context, Arguments *list) {
  if (lua_rawlen(L, VALUES) > LAUNCH_MAX_ARGUMENTS) {
    raise_error(L, "a kernel takes at most %d arguments", LAUNCH_MAX_ARGUMENTS);
  }
  list->count = (int)lua_rawlen(L, VALUES);
  luaL_checkstack(L, list->count + LUA_MINSTACK, NULL);
  for (int i = 0; i < list->count; i++) {
    EntryArgument *argument = &list->arguments[i];
    *argument = (EntryArgument){0};
    int type = lua_rawgeti(L, VALUES, i + 1);
    list->arrays[i] = array_test(L, context, -1);
    if (list->arrays[i]) {
      lua_rawgeti(L, PARAMETERS, i + 1);
      lua_getfield(L, -1, "is_const");
      lua_getfield(L, -2, "alignment");
      argument->only_reads = lua_toboolean(L, -2);
      argument->alignment = (size_t)lua_tointeger(L, -1);
      lua_pop(L, 3);
    } else if (type == LUA_TSTRING) {
      argument->data = lua_tolstring(L, -1, &argument->bytes);
    } else {
      argument->bytes = (size_t)luaL_checkinteger(L, -1);
    }
  }
}

static bool is_ready(const Arguments *list, int i) {
  const Content *content = list->arrays[i] ? array_content(list->arrays[i]) : NULL;
  return !content ||
         (content_is_prepared(content) && (list->arguments[i].only_reads || content->holders == 1));
}

static bool are_ready(const Arguments *list) {
  for (int i = 0; i < list->count; i++) {
    if (!is_ready(list, i)) {
      return false;
    }
  }
  return true;
}

// All are evaluated first: a pending one then lets go of its inputs, which need no copy to be written.
// It takes more than one round only if a finalizer uses the arrays meanwhile.
static void prepare_arrays(lua_State *L, Context *context, const Arguments *list) {
  while (!are_ready(list)) {
    for (int i = 0; i < list->count; i++) {
      if (list->arrays[i]) {
        array_prepare(L, context, list->arrays[i]);
      }
    }
    for (int i = 0; i < list->count; i++) {
      if (!is_ready(list, i)) {
        array_make_writable(L, context, list->arrays[i]);
      }
    }
  }
}

// Such a kernel checks nothing, so it must not meet what a fault left behind.
static void locate_array(lua_State *L, Context *context, const Array *array, EntryArgument *argument) {
  Content *content = array_content(array);
  content_check(L, context, content);
  size_t size = (size_t)dtype_info[content->dtype].size;
  argument->buffer = content->buffer;
  argument->offset = (size_t)array->offset * size;
  argument->bytes = (size_t)array->count * size;
}

// (entry, {name, groups, threads, values, parameters}). A value is an array on the entry's device, a string
// of bytes, or a size of shared memory. If one cannot be passed, returns its position and the reason.
static int launch_entry(lua_State *L) {
  Context *context = context_get(L);
  limits_require_programs(L, context);
  lua_settop(L, LAUNCH);
  static const char *const lists[] = {"groups", "threads", "values", "parameters"};
  for (int index = GROUPS; index <= PARAMETERS; index++) {
    lua_getfield(L, LAUNCH, lists[index - GROUPS]);
    luaL_checktype(L, index, LUA_TTABLE);
  }
  lua_getfield(L, LAUNCH, "name");
  const char *name = luaL_checkstring(L, -1);
  Geometry geometry;
  for (int axis = 0; axis < 3; axis++) {
    geometry.groups[axis] = (uint64_t)integer_at(L, GROUPS, axis + 1);
    geometry.threads[axis] = (unsigned)integer_at(L, THREADS, axis + 1);
  }
  Arguments list;
  read_arguments(L, context, &list);
  prepare_arrays(L, context, &list);
  for (int i = 0; i < list.count; i++) {
    if (list.arrays[i]) {
      locate_array(L, context, list.arrays[i], &list.arguments[i]);
    }
  }
  int culprit;
  Entry *entry = check_handle(L, context, release_entry)->entry;
  context->launching_entry = name;
  Status status = entry_launch(entry, &geometry, list.arguments, list.count, &culprit);
  context->launching_entry = NULL;
  if (culprit >= 0) {
    lua_pushinteger(L, culprit + 1);
    lua_pushstring(L, runtime_error(context->runtime));
    return 2;
  }
  for (int i = 0; i < list.count; i++) {
    if (list.arrays[i] && !list.arguments[i].only_reads) {
      content_note_write(array_content(list.arrays[i]), NULL);
    }
  }
  context_check(L, context, status);
  return 0;
}

const luaL_Reg hand_written_functions[] = {
    {"build_program", build_program},
    {"find_entry", find_entry},
    {"launch_entry", launch_entry},
    {"settle", settle},
    {"shape", checked_shape},
    {"zeroed", new_zeroed},
    {NULL, NULL},
};
