// The runtime as Lua sees it: devices, statistics and settings.
#include "binding/devices/devices.h"

#include "binding/arguments.h"
#include "binding/devices/streams.h"
#include "binding/faults/fault.h"
#include "binding/limits.h"
#include "binding/module.h"
#include "runtime/queues/profile.h"

#include <string.h>

static void set_string(lua_State *L, const char *name, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, name);
}

static void set_count(lua_State *L, const char *name, uint64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, name);
}

static void set_seconds(lua_State *L, const char *name, double value) {
  lua_pushnumber(L, value);
  lua_setfield(L, -2, name);
}

static void fill_device_table(lua_State *L, const DeviceInfo *info) {
  set_string(L, "id", info->id);
  set_string(L, "name", info->name);
  set_string(L, "backend", (const char *[]){"cuda", "opencl", "lua"}[info->backend]);
  set_string(L, "kind", info->is_gpu ? "gpu" : "cpu");
  set_count(L, "memory", info->memory);
  set_count(L, "max_allocation", info->max_allocation);
  set_count(L, "shared_memory", info->shared_memory);
  set_count(L, "compute_units", (uint64_t)info->compute_units);
  set_count(L, "max_threads", (uint64_t)info->max_threads);
  lua_pushboolean(L, info->has_fp64);
  lua_setfield(L, -2, "fp64");
}

void push_device(lua_State *L, Context *context, Device *device) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, context->device_tables_ref);
  if (lua_rawgetp(L, -1, device) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    fill_device_table(L, device_info(device));
    lua_pushvalue(L, -1);
    lua_pushlightuserdata(L, device);
    lua_rawset(L, -4);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, -3, device);
  } else if (context->limits.is_sealed) {
    // The algorithms size their unchecked kernels by these fields, which a script can write.
    lua_pushnil(L);
    lua_setmetatable(L, -2);
    fill_device_table(L, device_info(device));
  }
  lua_remove(L, -2);
}

Device *check_device(lua_State *L, Context *context, int index) {
  Device *device = NULL;
  const char *id = test_name(L, index);
  if (id) {
    context_check(L, context, runtime_find_device(context->runtime, id, &device));
  } else if (lua_istable(L, index)) {
    lua_pushvalue(L, index);
    lua_rawgeti(L, LUA_REGISTRYINDEX, context->device_tables_ref);
    lua_insert(L, -2);
    lua_rawget(L, -2);
    device = lua_touserdata(L, -1);
    lua_pop(L, 2);
  }
  if (!device) {
    raise_error(L, "expected a device from gpu.devices() or an id such as \"cuda:0\", got %s",
                push_value_text(L, index));
  }
  return device;
}

static int list_devices(lua_State *L) {
  Context *context = context_get(L);
  Device *const *devices = NULL;
  int count = 0;
  context_check(L, context, runtime_list_devices(context->runtime, &devices, &count));
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    push_device(L, context, devices[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int current_device(lua_State *L) {
  Context *context = context_get(L);
  push_device(L, context, context_device(L, context));
  return 1;
}

static int use_device(lua_State *L) {
  Context *context = context_get(L);
  Device *device = check_device(L, context, 1);
  *(context->scope ? &context->scope->device : &context->device) = device;
  return current_device(L);
}

static int describe_back_ends(lua_State *L) {
  Context *context = context_get(L);
  const char *text = NULL;
  context_check(L, context, runtime_describe(context->runtime, &text));
  lua_pushstring(L, text);
  return 1;
}

void finish_all_work(lua_State *L, Context *context) {
  Fault *fault = NULL;
  context_check(L, context, runtime_finish(context->runtime, &fault));
  if (fault) {
    raise_fault(L, fault);
  }
}

static int synchronize(lua_State *L) {
  finish_all_work(L, context_get(L));
  return 0;
}

// With the time of every kernel that has been profiled so far.
static Stats *current_stats(lua_State *L) {
  Context *context = context_get(L);
  Profile profile;
  context_check(L, context, profile_read(context->runtime, &profile));
  return runtime_stats(context->runtime);
}

static int read_stats(lua_State *L) {
  Stats stats = *current_stats(L);
  lua_newtable(L);
  set_count(L, "builds", stats.builds);
  set_count(L, "disk_hits", stats.disk_hits);
  set_count(L, "launches", stats.launches);
  set_count(L, "bytes_up", stats.bytes_up);
  set_count(L, "bytes_down", stats.bytes_down);
  set_count(L, "bytes_live", stats.bytes_live);
  set_count(L, "bytes_reserved", stats.bytes_reserved);
  set_count(L, "bytes_pinned", stats.bytes_pinned);
  lua_newtable(L);
  set_seconds(L, "setup", stats.seconds.setup);
  set_seconds(L, "translate", stats.seconds.translate);
  set_seconds(L, "build", stats.seconds.build);
  set_seconds(L, "marshal", stats.seconds.marshal);
  set_seconds(L, "allocate", stats.seconds.allocate);
  set_seconds(L, "transfer", stats.seconds.transfer);
  set_seconds(L, "kernel", stats.seconds.kernel);
  lua_setfield(L, -2, "seconds");
  return 1;
}

static int reset_stats(lua_State *L) {
  Stats *stats = current_stats(L);
  *stats = (Stats){.bytes_live = stats->bytes_live,
                   .bytes_reserved = stats->bytes_reserved,
                   .bytes_pinned = stats->bytes_pinned};
  return 0;
}

// The setting `name` of the table at index 1, or -1 if it is not given.
static lua_Integer bytes_setting(lua_State *L, const char *name) {
  lua_Integer bytes = -1;
  if (lua_getfield(L, 1, name) != LUA_TNIL && (!test_integer(L, -1, &bytes) || bytes < 0)) {
    raise_error(L, "configure: '%s' must be a count of bytes, got %s", name, push_value_text(L, -1));
  }
  lua_pop(L, 1);
  return bytes;
}

static VendorPolicy libraries_setting(lua_State *L, VendorPolicy otherwise) {
  VendorPolicy policy = otherwise;
  int type = lua_getfield(L, 1, "libraries");
  const char *name = test_name(L, -1);
  if (type == LUA_TBOOLEAN) {
    policy = lua_toboolean(L, -1) ? VENDORS_WHERE_THEY_PAY : VENDORS_NEVER;
  } else if (name && strcmp(name, "always") == 0) {
    policy = VENDORS_ALWAYS;
  } else if (type != LUA_TNIL) {
    raise_error(L, "configure: 'libraries' must be true, false or \"always\", got %s",
                push_value_text(L, -1));
  }
  lua_pop(L, 1);
  return policy;
}

static int configure(lua_State *L) {
  static const char *const names[] = {"memory_limit", "cache_dir", "cache_limit", "precision", "steps",
                                      "debug",        "verify",    "libraries",   NULL};
  Context *context = context_get(L);
  if (!check_options(L, 1, names)) {
    raise_error(L, "configure: expected a table of settings, got nil");
  }
  lua_Integer memory_limit = bytes_setting(L, "memory_limit");
  lua_Integer cache_limit = bytes_setting(L, "cache_limit");
  bool single = precision_option(L, 1, context->single_precision);
  int64_t steps = steps_option(L, 1, context->steps);
  limits_steps_option(L, context, 1, 0);
  if (memory_limit > 0) {
    limits_require_memory(L, context, (uint64_t)memory_limit);
  }
  if (cache_limit >= 0) {
    limits_require_files(L, context, "configure: 'cache_limit'");
  }
  bool debugs = boolean_option(L, 1, "debug", context->debugs);
  bool verifies = boolean_option(L, 1, "verify", context->verifies);
  VendorPolicy vendor_policy = libraries_setting(L, *runtime_vendor_policy(context->runtime));
  // Last to be checked and first to be applied, as only it can fail.
  if (lua_getfield(L, 1, "cache_dir") != LUA_TNIL) {
    const char *path = test_name(L, -1);
    if (lua_toboolean(L, -1) && (!path || !*path)) {
      raise_error(L, "configure: 'cache_dir' must be a path or false, got %s", push_value_text(L, -1));
    }
    if (path) {
      limits_require_files(L, context, "configure: 'cache_dir'");
    }
    context_check(L, context, runtime_set_cache_dir(context->runtime, path));
  }
  if (memory_limit >= 0) {
    runtime_set_memory_limit(context->runtime, (uint64_t)memory_limit);
  }
  if (cache_limit >= 0) {
    runtime_set_cache_limit(context->runtime, (uint64_t)cache_limit);
  }
  context->single_precision = single;
  context->steps = steps;
  context->debugs = debugs;
  context->verifies = verifies;
  *runtime_vendor_policy(context->runtime) = vendor_policy;
  return 0;
}

static int set_test_switches(lua_State *L) {
  static const char *const names[] = {"gpu_schedule",    "lockstep",  "fusion",
                                      "defers_printing", "warp_size", NULL};
  Context *context = context_get(L);
  if (check_options(L, 1, names)) {
    context->force_gpu_schedule = boolean_option(L, 1, "gpu_schedule", context->force_gpu_schedule);
    context->force_lockstep = boolean_option(L, 1, "lockstep", context->force_lockstep);
    context->no_fusion = !boolean_option(L, 1, "fusion", !context->no_fusion);
    context->defers_printing = boolean_option(L, 1, "defers_printing", context->defers_printing);
    lua_getfield(L, 1, "warp_size");
    context->simulates_warps = lua_tointeger(L, -1) > 1;
  }
  return 0;
}

static int read_clock(lua_State *L) {
  lua_pushnumber(L, runtime_clock());
  return 1;
}

const luaL_Reg device_functions[] = {
    {"clock", read_clock},
    {"configure", configure},
    {"device", current_device},
    {"devices", list_devices},
    {"info", describe_back_ends},
    {"reset_stats", reset_stats},
    {"stats", read_stats},
    {"sync", synchronize},
    {"testing", set_test_switches},
    {"use", use_device},
    {NULL, NULL},
};
