// Users' functions and pending arrays, as values that the kernels of lua/gpu/ can call.
#include "binding/arguments.h"
#include "binding/fusion/node.h"
#include "binding/interpreter/interpreter.h"
#include "binding/module.h"

enum { HEAVY_SIZE = 500 /* instructions */, HEAVY_PRIVATE_BYTES = 4096 };

static Callable *callable_push(lua_State *L, Context *context, Device *device, int count, bool has_chain) {
  size_t size = sizeof(Callable) + (size_t)count * sizeof(Bound) + (has_chain ? sizeof(Chain) : 0);
  Callable *callable = box_push(L, context, size, callable_release);
  callable->device = device;
  return callable;
}

// Changes when the routine or anything that it captured does.
static int64_t behaviour_of(const Callable *callable) {
  uint64_t hash = hash_bytes(callable->arguments, (size_t)callable->count * sizeof(Bound));
  return (int64_t)(hash ^ (uint64_t)callable->identity);
}

// Keeps the call's task in the box at the top of the stack.
static void keep_task(Call *call) {
  interpreter_push_task(call);
  lua_setiuservalue(call->L, -2, 1);
}

// For a function that only the `lua` device accepts, which must then be run to find its results' dtypes.
static int bind_refused(Call *call) {
  lua_State *L = call->L;
  int before = lua_gettop(L);
  callable_push(L, call->context, call->device, 0, false);
  keep_task(call);
  lua_pushnil(L);
  lua_getiuservalue(L, -2, 1);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 3);
  lua_pushstring(L, call->request.dtype_count ? dtype_info[call->request.dtypes[0]].name : NULL);
  interpreter_call(L, "guess_dtype", 4, 1);
  return lua_gettop(L) - before;
}

// (like, function, dtype, count [, options]): the function of `count` elements of that dtype, or of those
// listed, with what it captures now. Also returns a key to its behaviour, or nil if that depends on memory,
// and its results' dtypes; or nothing if those are not plain.
static int bind_function(lua_State *L) {
  Context *context = context_get(L);
  Call call;
  call_begin(&call, L, context, PURPOSE_MAP, 2);
  call.device = array_content(array_require(L, context, 1, "bind"))->device;
  lua_Integer count = luaL_checkinteger(L, 4);
  luaL_argcheck(L, count >= 0 && count <= MAX_INPUTS, 4, "out of range");
  for (; call.request.input_count < count; lua_pop(L, 1)) {
    if (lua_istable(L, 3)) {
      lua_rawgeti(L, 3, call.request.input_count + 1);
    } else {
      lua_pushvalue(L, 3);
    }
    call.request.input_dtypes[call.request.input_count++] = check_dtype(L, -1);
  }
  call_read_options(&call, 5, NULL);
  call_specialise(&call);
  Routine *routine = call.routine;
  if (!routine) {
    return bind_refused(&call);
  }
  if (routine->schemas.bytes) {
    return 0;
  }
  luaL_checkstack(L, routine->result_count + LUA_MINSTACK, NULL);
  Callable *callable = callable_push(L, context, call.device, routine->argument_count, false);
  call_prepare(&call);
  call_bind(&call, callable->arguments);
  callable->count = routine->argument_count;
  callable->routine = routine_retain(routine);
  callable->identity = routine->serial;
  if (context->verifies || call.request.target.is_interpreted) {
    keep_task(&call);
  }
  if (routine->memory_count == 0) {
    lua_pushinteger(L, behaviour_of(callable));
  } else {
    lua_pushnil(L);
  }
  for (int i = 0; i < routine->result_count; i++) {
    lua_pushstring(L, dtype_info[routine->results[i]].name);
  }
  return 2 + routine->result_count;
}

// (like, function of no arguments): a key that changes with its code and with the numbers that it captures,
// whatever its results are; or nothing if it indexes captured tables at run time. Stores no array.
static int get_behaviour(lua_State *L) {
  Context *context = context_get(L);
  Call call;
  call_begin(&call, L, context, PURPOSE_MAP, 2);
  call.device = array_content(array_require(L, context, 1, "behaviour"))->device;
  call_specialise(&call);
  if (!call.routine || call.routine->atlas) {
    return 0;
  }
  int64_t state[] = {call.routine->serial, 0};
  for (int i = 0; i < call.routine->argument_count; i++) {
    const Argument *argument = &call.routine->arguments[i];
    if (argument->is_used && argument->source == FROM_NUMBER) {
      state[1] = (Scalar){.real = lua_tonumber(L, call.first_read_index + argument->read)}.integer;
      state[0] = (int64_t)hash_bytes(state, sizeof state);
    }
  }
  lua_pushinteger(L, state[0]);
  return 1;
}

static void fill_source(Callable *source, const Graph *graph) {
  source->count = graph_argument_count(graph);
  for (int i = 0; i < source->count; i++) {
    source->arguments[i] = graph_argument(graph, i);
    if (source->arguments[i].content) {
      content_retain(source->arguments[i].content);
    }
  }
  source->chain = (Chain *)(source->arguments + source->count);
  *source->chain = graph->chain;
  for (int i = 0; i < graph->chain.link_count; i++) {
    routine_retain(graph->chain.links[i]);
  }
  unsigned char key[MAX_CHAIN_KEY];
  source->identity = (int64_t)hash_bytes(key, chain_key(source->chain, key));
  graph_mark_fused(graph);
}

// (array, ...): their elements as they are now, computed inside the kernel if they are pending. Also returns
// how many it loads at once.
static int bind_array(lua_State *L) {
  Context *context = context_get(L);
  Array *arrays[MAX_COLUMNS] = {array_require(L, context, 1, "source")};
  int count = lua_gettop(L);
  luaL_argcheck(L, count <= MAX_COLUMNS, count, "too many arrays");
  for (int i = 1; i < count; i++) {
    arrays[i] = array_require(L, context, i + 1, "source");
    luaL_argcheck(L, arrays[i]->count == arrays[0]->count, i + 1, "of another length");
  }
  if (device_is_interpreted(array_content(arrays[0])->device)) {
    return interpreter_forward(L, "bind_array");
  }
  Callable *source = NULL;
  Graph graph;
  // Making the box can run finalizers, so the graph is found again after it.
  for (int room = 0;;) {
    node_graph_of_arrays(L, context, arrays, count, &graph);
    if (source && graph_argument_count(&graph) <= room) {
      break;
    }
    room = graph_argument_count(&graph);
    source = callable_push(L, context, array_content(arrays[0])->device, room, true);
  }
  fill_source(source, &graph);
  lua_pushinteger(L, chain_lanes(source->chain));
  return 2;
}

typedef struct {
  lua_State *L;
  const Callable *callable;
  lua_Integer count;
} Thresholds;

static void add_threshold(void *data, IrType type, int argument, Scalar constant) {
  Thresholds *list = data;
  Scalar number = argument < 0 ? constant : list->callable->arguments[argument].scalar;
  if (type == IR_INT) {
    lua_pushinteger(list->L, number.integer);
  } else {
    lua_pushnumber(list->L, number.real);
  }
  lua_rawseti(list->L, -2, ++list->count);
}

// (bound function): the numbers that it compares things with.
static int list_thresholds(lua_State *L) {
  Thresholds list = {L, box_test(L, context_get(L), 1, callable_release)};
  if (!list.callable) {
    return luaL_typeerror(L, 1, "bound function");
  }
  lua_newtable(L);
  if (list.callable->routine) {
    routine_visit_thresholds(list.callable->routine, add_threshold, &list);
  }
  return 1;
}

// (bound function or source): whether its compiled code may print, loop, fault, and draw random numbers.
static int get_effects(lua_State *L) {
  const Callable *callable = box_test(L, context_get(L), 1, callable_release);
  int count = !callable ? 0 : callable->chain ? callable->chain->link_count : callable->routine != NULL;
  bool prints = false, loops = false, faults = false, draws = false;
  for (int i = 0; i < count; i++) {
    const Routine *routine = callable->chain ? callable->chain->links[i] : callable->routine;
    prints |= routine->prints;
    loops |= routine->has_loops;
    faults |= routine->can_fault;
    for (int k = 0; k < routine->argument_count; k++) {
      draws |= routine->arguments[k].source == FROM_SEED;
    }
  }
  lua_pushboolean(L, prints);
  lua_pushboolean(L, loops);
  lua_pushboolean(L, faults);
  lua_pushboolean(L, draws);
  return 4;
}

// (source): whether it has so much code or private memory that a second copy is to be avoided.
static int is_heavy(lua_State *L) {
  const Callable *source = box_test(L, context_get(L), 1, callable_release);
  int64_t size = 0, private_bytes = 0;
  for (int i = 0; source && source->chain && i < source->chain->link_count; i++) {
    size += source->chain->links[i]->size;
    private_bytes += source->chain->links[i]->private_bytes;
  }
  lua_pushboolean(L, size > HEAVY_SIZE || private_bytes > HEAVY_PRIVATE_BYTES);
  return 1;
}

const luaL_Reg callable_functions[] = {
    {"bind_function", bind_function},
    {"bind_array", bind_array},
    {"thresholds", list_thresholds},
    {"effects", get_effects},
    {"is_heavy", is_heavy},
    {"behaviour", get_behaviour},
    {NULL, NULL},
};
