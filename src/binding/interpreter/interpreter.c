// The interpreter computes the values. The compiler still says what types they have, if it accepts the
// function.
#include "binding/interpreter/interpreter.h"

#include "binding/arguments.h"
#include "binding/captured/walk.h"
#include "binding/devices/devices.h"
#include "binding/devices/profile.h"
#include "binding/marshal/element.h"
#include "binding/marshal/marshal.h"
#include "runtime/queues/profile.h"

// Its address is the registry's key for the table of gpu/interpreter.lua.
static const char interpreter_key;

static void insert_entry(lua_State *L, const char *name, int argument_count) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &interpreter_key);
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
  lua_insert(L, -1 - argument_count);
}

void interpreter_call(lua_State *L, const char *name, int argument_count, int result_count) {
  insert_entry(L, name, argument_count);
  lua_call(L, argument_count, result_count);
}

static int return_all(lua_State *L, int status, lua_KContext unused) {
  (void)status;
  (void)unused;
  return lua_gettop(L);
}

int interpreter_forward(lua_State *L, const char *name) {
  int count = lua_gettop(L);
  insert_entry(L, name, count);
  lua_callk(L, count, LUA_MULTRET, 0, return_all);
  return lua_gettop(L);
}

// Tasks

static void set_flag(lua_State *L, const char *name, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, name);
}

static void set_integer(lua_State *L, const char *name, int64_t value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static void set_values(lua_State *L, const char *name, int first, int count) {
  lua_createtable(L, count, 1);
  for (int i = 0; i < count; i++) {
    lua_pushvalue(L, first + i);
    lua_rawseti(L, -2, i + 1);
  }
  set_integer(L, "n", count);
  lua_setfield(L, -2, name);
}

static void describe_results(const Call *call) {
  lua_State *L = call->L;
  const Routine *routine = call->routine;
  lua_createtable(L, routine->result_count + routine->item_column_count, 0);
  for (int i = 0; i < routine->result_count + routine->item_column_count; i++) {
    int item = i - routine->result_count;
    lua_pushstring(L, dtype_info[item < 0 ? routine->results[i] : routine->item_columns[item].dtype].name);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "dtypes");
  set_integer(L, "column_count", routine->result_count);
  if (routine->schemas.bytes) {
    lua_pushlstring(L, routine->schemas.bytes, routine->schemas.length);
    lua_setfield(L, -2, "schemas");
  }
}

static void describe_reads(const Call *call) {
  lua_State *L = call->L;
  const Routine *routine = call->routine;
  bool calls_bound = false, assigns = false;
  lua_newtable(L);
  for (int i = 0; i < routine->read_count; i++) {
    const Read *read = &routine->reads[i];
    if (read->seen.kind == SEEN_BUILTIN) {
      lua_pushvalue(L, call->first_read_index + i);
      lua_setfield(L, -2, builtin_name((int)read->seen.detail));
    }
    assigns |= read->is_assigned;
    calls_bound |= read->seen.kind == SEEN_SOURCE || read->seen.kind == SEEN_ROUTINE;
  }
  for (int i = 0; routine->atlas && i < routine->atlas->columns.count; i++) {
    assigns |= routine->atlas->columns.items[i]->is_written;
  }
  lua_setfield(L, -2, "builtins");
  set_flag(L, "assigns", assigns);
  set_values(L, "reads", call->first_read_index, routine->read_count);
  set_flag(L, "walks", routine->atlas != NULL);
  set_flag(L, "compares_records", routine->compares_records);
  set_flag(L, "calls_bound", calls_bound);
}

// Draws the seed, and checks the captured arrays' devices, as a compiled call would.
static void prepare(Call *call) {
  const Routine *routine = call->routine;
  for (int i = 0; i < routine->argument_count; i++) {
    const Argument *argument = &routine->arguments[i];
    if (argument->is_used && argument->source == FROM_SEED) {
      call_draw_seed(call);
    } else if (argument->is_used && argument->source == FROM_ELEMENTS) {
      const Array *array = lua_touserdata(call->L, call->first_read_index + argument->read);
      call_require_device(call, array_content(array)->device);
    }
  }
}

void interpreter_push_task(Call *call) {
  lua_State *L = call->L;
  const Request *request = &call->request;
  bool is_interpreted = device_is_interpreted(call->device);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  if (call->routine) {
    if (is_interpreted) {
      prepare(call);
    }
    describe_results(call);
    describe_reads(call);
    Traits traits = routine_traits(call->routine);
    if (traits.store.source) {
      lua_pushfstring(L, "%s:%d: ", traits.store.source, traits.store.line);
      lua_setfield(L, -2, "store_position");
    }
    set_flag(L, "divides", traits.divides);
    set_flag(L, "has_singles", traits.has_singles);
    set_flag(L, "approximates", traits.approximates || request->fast);
    set_flag(L, "jumps", traits.jumps);
  }
  lua_pushvalue(L, call->function_index);
  lua_setfield(L, -2, "f");
  push_device(L, call->context, call->device);
  lua_setfield(L, -2, "device");
  push_user_position(L);
  lua_setfield(L, -2, "caller");
  lua_createtable(L, call->shape.rank, 0);
  for (int axis = 0; axis < call->shape.rank; axis++) {
    lua_pushinteger(L, call->shape.extent[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  lua_setfield(L, -2, "shape");
  set_integer(L, "count", call->shape.count);
  set_integer(L, "arity", request->input_count);
  set_integer(L, "steps", call->steps);
  set_flag(L, "is_indexed", request->indexed);
  set_flag(L, "is_sized", request->has_spare_threads);
  set_flag(L, "is_single", request->single_precision);
  set_integer(L, "skipped", request->is_part ? call_skipped_elements(call) : 0);
  set_integer(L, "skipped_rows", request->has_whole_indices ? call->skipped_rows : 0);
  if (call->has_seed) {
    set_integer(L, "seed", call->seed);
  }
  // The inputs of a function that is only being bound are not on the stack.
  if (call->shape.rank > 0) {
    set_values(L, "inputs", call->first_input_index, request->input_count);
  }
  if (call->shape.rank > 0 && (request->dtype_count > 0 || request->dtype_root)) {
    lua_getfield(L, call->function_index + 1, "dtype");
    lua_setfield(L, -2, "wanted");
  }
}

static void push_geometry(lua_State *L, const Geometry *geometry) {
  lua_newtable(L);
  lua_newtable(L);
  for (int d = 0; d < 3; d++) {
    lua_pushinteger(L, (lua_Integer)geometry->groups[d]);
    lua_rawseti(L, -3, d + 1);
    lua_pushinteger(L, geometry->threads[d]);
    lua_rawseti(L, -2, d + 1);
  }
}

static void add_to_profile(const Call *call, double start) {
  Context *context = call->context;
  Chain chain = {
      .link_count = 1, .is_kernel = call->request.purpose == PURPOSE_KERNEL, .links = {call->routine}};
  profile_follow(call->L, context);
  context->launching = call->routine ? &chain : NULL;
  Status status = profile_add_kernel(call->device, call->routine, start);
  context->launching = NULL;
  context_check(call->L, context, status);
}

int interpreter_run(Call *call, const char *name, const Geometry *geometry) {
  lua_State *L = call->L;
  int before = lua_gettop(L);
  interpreter_push_task(call);
  if (call->routine && call->routine->atlas) {
    walk_release(call);
  }
  if (geometry) {
    push_geometry(L, geometry);
  }
  runtime_stats(call->context->runtime)->launches++;
  double start = runtime_clock();
  interpreter_call(L, name, lua_gettop(L) - before, LUA_MULTRET);
  if (call->context->profile_count > 0) {
    add_to_profile(call, start);
  }
  return lua_gettop(L) - before;
}

void interpreter_note_maker(const Call *call, int count) {
  for (int index = -count; call->routine && index < 0; index++) {
    Content *content = array_content(lua_touserdata(call->L, index));
    routine_release(content->maker);
    content->maker = routine_retain(call->routine);
  }
}

void interpreter_verify(Call *call, int count) {
  lua_State *L = call->L;
  int first = lua_gettop(L) - count + 1;
  interpreter_push_task(call);
  set_values(L, "results", first, count);
  interpreter_call(L, "verify", 1, 0);
}

// What the Lua files need

static int set_interpreter(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &interpreter_key);
  return 0;
}

// (value): the task of a function that was bound on the `lua` device or under `verify`.
static int task_of(lua_State *L) {
  return box_test(L, context_get(L), 1, callable_release) && lua_getiuservalue(L, 1, 1) == LUA_TTABLE;
}

// (new array, how many come before, values, count): stores them, or gives the index of one that it cannot.
static int store_values(lua_State *L) {
  Context *context = context_get(L);
  Content *content = array_content(array_require(L, context, 1, "store"));
  lua_Integer before = luaL_checkinteger(L, 2), count = luaL_checkinteger(L, 4);
  luaL_checktype(L, 3, LUA_TTABLE);
  luaL_argcheck(L, count >= 0 && count <= content->count, 4, "out of range");
  size_t size = (size_t)dtype_info[content->dtype].size;
  char *elements = lua_newuserdatauv(L, (size_t)count * size, 0);
  for (lua_Integer i = 0; i < count; i++, lua_pop(L, 1)) {
    if (!element_store(L, -1, lua_rawgeti(L, 3, i + 1), content->dtype, elements + (size_t)i * size)) {
      lua_pushinteger(L, i + 1);
      return 1;
    }
  }
  content_upload(L, context, content, before, count, elements);
  return 0;
}

// (array): computes it, and says whether that met no fault. A fault is left for the program to find.
static int is_sound(lua_State *L) {
  Context *context = context_get(L);
  Content *content = array_prepare(L, context, array_require(L, context, 1, "verify"));
  if (!verdict_is_settled(content->verdict)) {
    context_check(L, context, device_finish(content->device));
  }
  lua_pushboolean(L, !verdict_fault(content->verdict));
  return 1;
}

const luaL_Reg interpreter_functions[] = {
    {"set_interpreter", set_interpreter},
    {"task_of", task_of},
    {"store", store_values},
    {"is_sound", is_sound},
    {NULL, NULL},
};
