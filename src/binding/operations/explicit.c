// gpu.kernel: the geometry and the arguments of a launch, checked against the device.
#include "binding/arguments.h"
#include "binding/arrays/composite.h"
#include "binding/devices/target.h"
#include "binding/fusion/node.h"
#include "binding/interpreter/interpreter.h"
#include "binding/module.h"

#include <string.h>

// A kernel is a userdata with these user values.
enum { FUNCTION_VALUE = 1, OPTIONS_VALUE };
// The stack of a launch. The geometry's place is taken by the function.
enum { KERNEL_INDEX = 1, GEOMETRY_INDEX, FIRST_ARGUMENT_INDEX };
enum { DEFAULT_GROUP_SIZE = 256, NVIDIA_MAX_DEPTH = 64 };

static const char KERNEL_TYPE[] = "gpu.kernel";
static const char *const launch_names[] = {"groups", "threads", "size",  "precision", "fast", "checks",
                                           "steps",  "seed",    "depth", "capacity",  NULL};
static const char *const *const option_names = launch_names + 3;

// A count for each dimension. Its rank is 0 if it was not given.
typedef struct {
  int rank;
  int64_t along[MAX_DIMENSIONS];
} Counts;

typedef struct {
  Counts groups, threads, size;
  bool has_options;
} Grid;

static int64_t check_count(lua_State *L, const char *name, int64_t least) {
  lua_Integer count;
  if (!test_integer(L, -1, &count) || count < least) {
    raise_error(L, "kernel: '%s' must be a count of %d or more, or a list of up to three, got %s", name,
                (int)least, push_value_text(L, -1));
  }
  return count;
}

// Of the value at the top of the stack.
static void read_counts(lua_State *L, const char *name, int64_t least, Counts *counts) {
  if (!lua_istable(L, -1)) {
    counts->along[counts->rank++] = check_count(L, name, least);
    return;
  }
  lua_Unsigned rank = lua_rawlen(L, -1);
  if (rank < 1 || rank > MAX_DIMENSIONS) {
    raise_error(L, "kernel: '%s' must have 1 to 3 dimensions, got %I", name, (lua_Integer)rank);
  }
  for (; counts->rank < (int)rank; lua_pop(L, 1)) {
    lua_rawgeti(L, -1, counts->rank + 1);
    counts->along[counts->rank++] = check_count(L, name, least);
  }
}

static void read_grid(lua_State *L, Grid *grid) {
  *grid = (Grid){{0, {1, 1, 1}}, {0, {1, 1, 1}}, {0, {1, 1, 1}}};
  if (!lua_istable(L, GEOMETRY_INDEX)) {
    raise_error(L, "kernel: the first argument must be {groups =, threads =} or {size =}, got %s",
                push_value_text(L, GEOMETRY_INDEX));
  }
  for (lua_pushnil(L); lua_next(L, GEOMETRY_INDEX); lua_pop(L, 1)) {
    const char *name = test_name(L, -2);
    if (name && strcmp(name, "groups") == 0) {
      read_counts(L, name, 0, &grid->groups);
    } else if (name && strcmp(name, "threads") == 0) {
      read_counts(L, name, 1, &grid->threads);
    } else if (name && strcmp(name, "size") == 0) {
      read_counts(L, name, 0, &grid->size);
    } else {
      grid->has_options = true;
    }
  }
  if (grid->has_options) {
    check_options(L, GEOMETRY_INDEX, launch_names);
  }
  if (grid->size.rank ? grid->groups.rank : !grid->groups.rank || !grid->threads.rank) {
    raise_error(L, "kernel: the geometry must have either 'groups' and 'threads', or 'size'");
  }
}

// Copies the options in the table at `index`, if there is one, to that at the top of the stack.
static void copy_options(lua_State *L, int index) {
  for (const char *const *name = option_names; lua_istable(L, index) && *name; name++) {
    if (lua_getfield(L, index, *name) == LUA_TNIL) {
      lua_pop(L, 1);
    } else {
      lua_setfield(L, -2, *name);
    }
  }
}

// A launch's options override its kernel's. They are left on the stack.
static void read_options(Call *call, const Grid *grid) {
  lua_State *L = call->L;
  int type = lua_getiuservalue(L, KERNEL_INDEX, OPTIONS_VALUE), index = lua_gettop(L);
  if (grid->has_options) {
    lua_newtable(L);
    copy_options(L, index);
    copy_options(L, GEOMETRY_INDEX);
    lua_replace(L, index);
  }
  if (grid->has_options || type != LUA_TNIL) {
    call_read_options(call, index, NULL);
  }
}

// Rows of a warp's length on a GPU. A CPU's groups are small, so that a few threads reach all its cores.
static void choose_threads(Grid *grid, const DeviceInfo *device) {
  static const Counts shapes[2][MAX_DIMENSIONS] = {
      {{1, {32, 1, 1}}, {2, {16, 2, 1}}, {3, {8, 2, 2}}},
      {{1, {256, 1, 1}}, {2, {32, 8, 1}}, {3, {32, 4, 2}}},
  };
  grid->threads = shapes[device->is_gpu && device->max_threads >= 256][grid->size.rank - 1];
  if (device->max_threads < 32) {
    grid->threads = (Counts){1, {1, 1, 1}};
  }
}

static void check_threads(lua_State *L, const Counts *threads, const DeviceInfo *device) {
  int64_t count = 1, most = device->max_threads < UINT16_MAX ? device->max_threads : UINT16_MAX;
  for (int axis = 0; axis < MAX_DIMENSIONS; axis++) {
    if (threads->along[axis] > most / count) {
      raise_error(L, "kernel: a group of %s threads is too large: %s allows %I",
                  push_shape_text(L, threads->rank, threads->along), device->id, (lua_Integer)most);
    }
    count *= threads->along[axis];
  }
  if (device->is_nvidia && threads->along[2] > NVIDIA_MAX_DEPTH) {
    raise_error(L, "kernel: a group is %I threads deep in dimension 3: %s allows %d",
                (lua_Integer)threads->along[2], device->id, NVIDIA_MAX_DEPTH);
  }
}

// Fills in the geometry, and what the call knows of it.
static void lay_out(Call *call, Grid grid, Geometry *geometry) {
  const DeviceInfo *device = device_info(call->device);
  if (!grid.threads.rank) {
    choose_threads(&grid, device);
  }
  check_threads(call->L, &grid.threads, device);
  int rank = grid.size.rank > grid.groups.rank ? grid.size.rank : grid.groups.rank;
  call->shape.rank = rank > grid.threads.rank ? rank : grid.threads.rank;
  call->shape.count = 1;
  for (int axis = 0; axis < MAX_DIMENSIONS; axis++) {
    int64_t threads = grid.threads.along[axis], size = grid.size.along[axis];
    int64_t groups = grid.size.rank ? size / threads + (size % threads > 0) : grid.groups.along[axis];
    int64_t most = axis > 0 && device->is_nvidia ? NVIDIA_MAX_ROWS : MAX_GROUP_COUNT;
    if (groups > most) {
      raise_error(call->L, "kernel: %I groups of %I threads in dimension %d are too many: %s allows %I",
                  (lua_Integer)groups, (lua_Integer)threads, axis + 1, device->id, (lua_Integer)most);
    }
    call->shape.extent[axis] = grid.size.rank ? size : groups * threads;
    if (__builtin_mul_overflow(call->shape.count, call->shape.extent[axis], &call->shape.count) ||
        call->shape.count > MAX_THREAD_COUNT) {
      raise_error(call->L, "kernel: a launch has at most 2^48 threads");
    }
    geometry->groups[axis] = (uint64_t)groups;
    geometry->threads[axis] = call->request.threads[axis] = (uint16_t)threads;
  }
  call->request.rank = (uint8_t)call->shape.rank;
  call->request.is_small = call->shape.count <= SMALL_COUNT;
  call->request.has_spare_threads = grid.size.rank > 0;
}

// The arguments are from `first` to the top of the stack.
static void take_arguments(Call *call, int first) {
  lua_State *L = call->L;
  int count = lua_gettop(L) - first + 1;
  if (count > MAX_INPUTS) {
    raise_error(L, "kernel: there are %d arguments, and at most %d are allowed: put some in a table", count,
                MAX_INPUTS);
  }
  call->first_input_index = first;
  while (call->request.input_count < count) {
    call->request.input_kinds[call->request.input_count++] = INPUT_VALUE;
  }
}

// That of the arrays among the arguments; or else, for now, the current one.
static void find_device(Call *call) {
  lua_State *L = call->L;
  for (int i = 0; i < call->request.input_count; i++) {
    int index = call->first_input_index + i;
    const Array *array = lua_type(L, index) == LUA_TUSERDATA ? array_test(L, call->context, index) : NULL;
    if (!array && lua_type(L, index) == LUA_TUSERDATA) {
      array = composite_test(L, call->context, index);
    }
    if (array) {
      call->device = call->device ? call->device : array_content(array)->device;
      call_require_device(call, array_content(array)->device);
    }
  }
  call->may_change_device = !call->device;
  call->device = call->device ? call->device : context_device(L, call->context);
}

// Options may then ask for more.
static void share_capacity(Call *call, const Counts *threads) {
  double count = (double)threads->along[0] * (double)threads->along[1] * (double)threads->along[2];
  if (count > ROOMY_GROUP && device_target(call->context, call->device).takes_turns) {
    call->request.capacity = (int)(call->request.capacity * ROOMY_GROUP / count);
  }
}

static void begin_launch(Call *call, lua_State *L, Grid *grid) {
  if (!luaL_testudata(L, KERNEL_INDEX, KERNEL_TYPE)) {
    raise_error(L, "expected a kernel, got %s", push_value_text(L, KERNEL_INDEX));
  }
  call_begin(call, L, context_get(L), PURPOSE_KERNEL, GEOMETRY_INDEX);
  read_grid(L, grid);
  take_arguments(call, FIRST_ARGUMENT_INDEX);
  find_device(call);
  share_capacity(call, &grid->threads);
  read_options(call, grid);
  lua_getiuservalue(L, KERNEL_INDEX, FUNCTION_VALUE);
  lua_replace(L, GEOMETRY_INDEX);
}

// (kernel, geometry, arguments...)
static int launch(lua_State *L) {
  Call call;
  Grid grid;
  Geometry geometry;
  begin_launch(&call, L, &grid);
  lay_out(&call, grid, &geometry);
  const Device *first_choice = call.device;
  call_specialise(&call);
  if (call.device != first_choice) {
    call.may_change_device = false;
    lay_out(&call, grid, &geometry);
    call_specialise(&call);
  }
  if (device_is_interpreted(call.device)) {
    return interpreter_run(&call, "kernel", &geometry);
  }
  node_run(&call, &geometry);
  return 0;
}

static bool is_geometry(lua_State *L, int index) {
  int top = lua_gettop(L);
  bool is_found = false;
  for (const char *const *name = launch_names; lua_istable(L, index) && name < option_names; name++) {
    lua_pushstring(L, *name);
    is_found |= lua_rawget(L, index) != LUA_TNIL;
  }
  lua_settop(L, top);
  return is_found;
}

// (kernel, target [, geometry], arguments...)
static int push_text(lua_State *L, TextStyle style) {
  Context *context = context_get(L);
  Dialect dialect = check_dialect(L, GEOMETRY_INDEX);
  if (is_geometry(L, FIRST_ARGUMENT_INDEX)) {
    lua_remove(L, GEOMETRY_INDEX);
  } else {
    lua_createtable(L, 0, 2);
    lua_pushinteger(L, 1);
    lua_setfield(L, -2, "groups");
    lua_pushinteger(L, DEFAULT_GROUP_SIZE);
    lua_setfield(L, -2, "threads");
    lua_replace(L, GEOMETRY_INDEX);
  }
  Call call;
  Grid grid;
  Geometry geometry;
  begin_launch(&call, L, &grid);
  lay_out(&call, grid, &geometry);
  Target target = dialect_target(context, call.device, dialect);
  call.target = &target;
  call_specialise(&call);
  Chain chain = {
      .link_count = 1, .is_small = call.request.is_small, .is_kernel = true, .links = {call.routine}};
  plan_begin(L, context);
  plan_push_text(L, context, &chain, &target, style);
  return 1;
}

static int source(lua_State *L) {
  return push_text(L, TEXT_WITH_LINES);
}

static int dump_ir(lua_State *L) {
  return push_text(L, TEXT_IR);
}

static void push_metatable(lua_State *L) {
  static const luaL_Reg events[] = {{"__call", launch}, {NULL, NULL}};
  static const luaL_Reg methods[] = {{"source", source}, {NULL, NULL}};
  if (luaL_getmetatable(L, KERNEL_TYPE) != LUA_TNIL) {
    return;
  }
  lua_pop(L, 1);
  lua_newtable(L);
  context_set_functions(L, lua_upvalueindex(1), events);
  lua_newtable(L);
  context_set_functions(L, lua_upvalueindex(1), methods);
  lua_setfield(L, -2, "__index");
  lua_pushstring(L, KERNEL_TYPE);
  lua_setfield(L, -2, "__name");
  lua_pushvalue(L, -1);
  lua_setfield(L, LUA_REGISTRYINDEX, KERNEL_TYPE);
}

// (function [, options])
static int new_kernel(lua_State *L) {
  Context *context = context_get(L);
  if (!lua_isfunction(L, 1)) {
    raise_error(L, "kernel: expected a function, got %s", push_value_text(L, 1));
  }
  lua_settop(L, 2);
  lua_newuserdatauv(L, 0, OPTIONS_VALUE);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, FUNCTION_VALUE);
  if (check_options(L, 2, option_names)) {
    lua_newtable(L);
    copy_options(L, 2);
    Call check;
    call_begin(&check, L, context, PURPOSE_KERNEL, 1);
    call_read_options(&check, lua_gettop(L), NULL);
    lua_setiuservalue(L, -2, OPTIONS_VALUE);
  }
  push_metatable(L);
  lua_setmetatable(L, -2);
  return 1;
}

// (like, groups, threads, kernel, arguments...), for the module's own kernels, which keep their indices in
// range and their threads together. All that varies must be among the arguments: the kernel's helpers and
// static numbers are read once.
static int launch_trusted(lua_State *L) {
  Context *context = context_get(L);
  Call call;
  call_begin(&call, L, context, PURPOSE_KERNEL, 4);
  call.device = array_content(array_require(L, context, 1, "launch"))->device;
  Grid grid = {{1, {luaL_checkinteger(L, 2), 1, 1}}, {1, {luaL_checkinteger(L, 3), 1, 1}}};
  luaL_checktype(L, 4, LUA_TFUNCTION);
  take_arguments(&call, 5);
  Geometry geometry;
  lay_out(&call, grid, &geometry);
  call.steps = 0;
  // The configured precision is for users' functions: here it would round the constants of f64 arithmetic.
  call.request.single_precision &= !device_info(call.device)->has_fp64;
  if (device_is_interpreted(call.device)) {
    return interpreter_run(&call, "launch", &geometry);
  }
  call.request.unchecked = call.request.is_trusted = call.has_fixed_function = true;
  call_specialise(&call);
  node_run(&call, &geometry);
  return 0;
}

const luaL_Reg explicit_functions[] = {
    {"kernel", new_kernel},
    {"kernel_ir", dump_ir},
    {"launch", launch_trusted},
    {NULL, NULL},
};
