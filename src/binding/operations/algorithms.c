// What the algorithms in lua/gpu/ ask about arrays, devices and options.
#include "binding/arguments.h"
#include "binding/calls/intrinsics.h"
#include "binding/devices/target.h"
#include "binding/fusion/node.h"
#include "binding/interpreter/trial.h"
#include "binding/marshal/marshal.h"
#include "binding/module.h"

// (table, options): its copy as gpu.map makes one: at their precision, and with records that still equal
// their tables.
static int copy_input(lua_State *L) {
  Context *context = context_get(L);
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checktype(L, 2, LUA_TTABLE);
  table_convert(L, context, 1, NULL, DTYPE_NONE, precision_option(L, 2, context->single_precision), true);
  return 1;
}

// (array): whether its device takes the GPU schedules.
static int is_on_gpu(lua_State *L) {
  Context *context = context_get(L);
  lua_pushboolean(
      L, device_target(context, array_content(array_require(L, context, 1, "on_gpu"))->device).is_gpu);
  return 1;
}

// ([array]): that of its device, or else of the `lua` device.
static int get_warp_size(lua_State *L) {
  Context *context = context_get(L);
  const Array *array = lua_isnone(L, 1) ? NULL : array_require(L, context, 1, "warp_size");
  lua_pushinteger(L, array ? device_target(context, array_content(array)->device).warp_size
                     : context->simulates_warps ? NVIDIA_WARP
                                                : 1);
  return 1;
}

static int is_whole(lua_State *L) {
  lua_pushboolean(L, array_is_whole(array_require(L, context_get(L), 1, "is_whole")));
  return 1;
}

// (result of a map): the atomic operation that does to its first input what its function does, or nil.
static int get_update(lua_State *L) {
  const Content *content = array_content(array_require(L, context_get(L), 1, "update_of"));
  const Routine *routine = content->node ? content->node->routine : content->maker;
  lua_pushstring(L, routine ? routine_update(routine) : NULL);
  return 1;
}

// ([given]): the option 'seed', or else one from the host's generator.
static int get_seed(lua_State *L) {
  lua_pushinteger(L, lua_isnoneornil(L, 1) ? draw_seed(L) : check_integer(L, 1, "the option 'seed'"));
  return 1;
}

// (options): the dtype that they or the configuration give plain floats.
static int get_precision(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_pushstring(L, precision_option(L, 1, context_get(L)->single_precision) ? "f32" : "f64");
  return 1;
}

// (table): the Lua functions that stand in for parts of the standard library on the device.
static int set_standard_library(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &standard_library_key);
  return 0;
}

// (table): those that stand in for parts of the device library on the host.
static int set_host_library(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &host_library_key);
  return 0;
}

const luaL_Reg algorithm_functions[] = {
    {"set_host_library", set_host_library},
    {"set_standard_library", set_standard_library},
    {"input", copy_input},
    {"on_gpu", is_on_gpu},
    {"warp_size", get_warp_size},
    {"is_whole", is_whole},
    {"seed", get_seed},
    {"precision", get_precision},
    {"try", try_call},
    {"update_of", get_update},
    {NULL, NULL},
};
