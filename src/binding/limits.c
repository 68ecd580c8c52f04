#include "binding/limits.h"

#include "binding/arguments.h"
#include "binding/module.h"
#include "luagpu.h"

#define MODULE_KEY "gpu.limited"
#define OWN_OPTIONS "gpu.own_options"

// What a function may take for each thread however low the limit on memory is: the default heap and stack.
enum { FREE_PRIVATE_BYTES = 64 << 10, NVIDIA_RESIDENT_THREADS = 2048 };

int limits_push_module(lua_State *L) {
  return lua_getfield(L, LUA_REGISTRYINDEX, MODULE_KEY);
}

// Meeting them

static bool is_own(lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) {
    return false;
  }
  luaL_getmetatable(L, OWN_OPTIONS);
  bool is_same = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_same;
}

int64_t limits_steps_option(lua_State *L, const Context *context, int index, int64_t otherwise) {
  int64_t steps = steps_option(L, index, limits_default_steps(context, otherwise));
  int64_t most = context->limits.steps;
  if (most == 0 || is_own(L, index)) {
    return steps;
  }
  if (steps > most) {
    raise_error(L, "the option 'steps' is %I, and the host's limit is %I", (lua_Integer)steps,
                (lua_Integer)most);
  }
  return steps ? steps : most;
}

bool limits_checks_option(lua_State *L, const Context *context, int index) {
  bool checks = boolean_option(L, index, "checks", true);
  if (!checks && context->limits.forbidden & LUAGPU_FORBID_UNCHECKED && !is_own(L, index)) {
    raise_error(L, "the host does not allow the option 'checks = false'");
  }
  return checks;
}

void limits_push_options(lua_State *L, const Context *context, int index, const char *const *names) {
  if (!context->limits.is_sealed || is_own(L, index)) {
    lua_pushvalue(L, index);
    return;
  }
  lua_newtable(L);
  for (; *names; names++) {
    lua_getfield(L, index, *names);
    lua_setfield(L, -2, *names);
  }
  limits_checks_option(L, context, lua_gettop(L));
  limits_steps_option(L, context, lua_gettop(L), 0);
}

void limits_require_files(lua_State *L, const Context *context, const char *operation) {
  if (context->limits.forbidden & LUAGPU_FORBID_FILES) {
    raise_error(L, "%s: the host does not allow access to files", operation);
  }
}

void limits_require_programs(lua_State *L, const Context *context) {
  if (context->limits.forbidden & LUAGPU_FORBID_PROGRAMS) {
    raise_error(L, "program: the host does not allow hand-written programs: write a gpu.kernel in Lua");
  }
}

void limits_require_memory(lua_State *L, const Context *context, uint64_t memory_limit) {
  uint64_t most = runtime_memory_quota(context->runtime);
  if (memory_limit > most) {
    raise_error(L, "configure: 'memory_limit' is %I, and the host's limit is %I", (lua_Integer)memory_limit,
                (lua_Integer)most);
  }
}

// NVIDIA's driver sets it aside for every thread that the card can hold, outside the pool.
void limits_require_private_memory(const Call *call) {
  uint64_t bytes = (uint64_t)call->routine->private_bytes;
  if (bytes <= FREE_PRIVATE_BYTES) {
    return;
  }
  const DeviceInfo *device = device_info(call->device);
  uint64_t threads = device->is_nvidia ? (uint64_t)device->compute_units * NVIDIA_RESIDENT_THREADS : 0;
  if (bytes * threads > runtime_memory_quota(call->context->runtime)) {
    raise_error(
        call->L,
        "%s would set aside %I MiB for this function's tables and recursion, which is past the host's "
        "limit on memory: lower the option 'capacity' or 'depth'",
        device->id, (lua_Integer)(bytes * threads >> 20));
  }
}

// (options): marks them as the module's own.
static int own_options(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  luaL_getmetatable(L, OWN_OPTIONS);
  if (lua_isnil(L, -1)) {
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, OWN_OPTIONS);
  }
  lua_setmetatable(L, 1);
  lua_settop(L, 1);
  return 1;
}

// (options): checks a script's against the limits, and gives the steps that apply, or 0.
static int get_steps(lua_State *L) {
  const Context *context = context_get(L);
  luaL_checktype(L, 1, LUA_TTABLE);
  limits_checks_option(L, context, 1);
  lua_pushinteger(L, limits_steps_option(L, context, 1, context->steps));
  return 1;
}

// (operation)
static int require_files(lua_State *L) {
  limits_require_files(L, context_get(L), luaL_checkstring(L, 1));
  return 0;
}

static int require_programs(lua_State *L) {
  limits_require_programs(L, context_get(L));
  return 0;
}

const luaL_Reg limit_functions[] = {
    {"own_options", own_options},
    {"require_files", require_files},
    {"require_programs", require_programs},
    {"steps", get_steps},
    {NULL, NULL},
};

// Setting them

static void hide_metatable(lua_State *L, int ref) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, ref);
  lua_pushliteral(L, "gpu.array");
  lua_setfield(L, -2, "__metatable");
  lua_pop(L, 1);
}

// The module's own kernels check nothing, so a script must neither launch one nor change what they are told.
static Context *seal(lua_State *L) {
  Context *context = module_push(L);
  hide_metatable(L, context->array_metatable_ref);
  hide_metatable(L, context->composite_metatable_ref);
  lua_pushnil(L);
  lua_setmetatable(L, -2);
  lua_setfield(L, LUA_REGISTRYINDEX, MODULE_KEY);
  context->limits.is_sealed = true;
  return context;
}

void luagpu_limit_memory(lua_State *L, uint64_t bytes) {
  Context *context = seal(L);
  if (context->runtime) {
    runtime_set_memory_quota(context->runtime, bytes);
  }
}

void luagpu_limit_steps(lua_State *L, uint64_t steps) {
  seal(L)->limits.steps = steps < INT64_MAX ? (int64_t)steps : INT64_MAX;
}

void luagpu_forbid(lua_State *L, unsigned what) {
  seal(L)->limits.forbidden = what;
}
