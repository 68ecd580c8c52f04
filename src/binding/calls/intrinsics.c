// What the device library's functions do in plain Lua.
#include "binding/calls/intrinsics.h"

#include "binding/interpreter/interpreter.h"
#include "compiler/compiler.h"

#include <math.h>

const char standard_library_key = 0, host_library_key = 0;

static int to_f32(lua_State *L) {
  lua_pushnumber(L, lua_isinteger(L, 1) ? (float)lua_tointeger(L, 1) : (float)luaL_checknumber(L, 1));
  return 1;
}

static int to_f64(lua_State *L) {
  lua_pushnumber(L, luaL_checknumber(L, 1));
  return 1;
}

static int wrap(lua_State *L, Dtype dtype) {
  uint64_t bits = (uint64_t)lua_tointeger(L, 1), min = (uint64_t)dtype_info[dtype].min;
  if (!lua_isinteger(L, 1)) {
    double number = luaL_checknumber(L, 1);
    luaL_argcheck(L, isfinite(number), 1, "number has no integer representation");
    uint64_t magnitude = (uint64_t)fmod(fabs(number), 0x1p64);
    bits = number < 0 ? 0 - magnitude : magnitude;
  }
  uint64_t wrapped = ((bits - min) & ((uint64_t)dtype_info[dtype].max - min)) + min;
  lua_pushinteger(L, (lua_Integer)wrapped);
  return 1;
}

// A function is known by its address, so each needs one of its own.
#define WRAPPER(name, dtype)      \
  static int name(lua_State *L) { \
    return wrap(L, dtype);        \
  }
WRAPPER(to_i64, DTYPE_I64)
WRAPPER(to_i32, DTYPE_I32)
WRAPPER(to_i16, DTYPE_I16)
WRAPPER(to_i8, DTYPE_I8)
WRAPPER(to_u32, DTYPE_U32)
WRAPPER(to_u16, DTYPE_U16)
WRAPPER(to_u8, DTYPE_U8)

static int give_results(lua_State *L, int status, lua_KContext context) {
  (void)status;
  (void)context;
  return lua_gettop(L);
}

// The stand-in may yield, as a thread does at a barrier.
static int call_stand_in(lua_State *L, const char *name) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &host_library_key);
  if (lua_getfield(L, -1, name) == LUA_TNIL) {
    lua_pop(L, 2);
    return interpreter_forward(L, name);
  }
  lua_insert(L, 1);
  lua_pop(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, give_results);
  return lua_gettop(L);
}

// clang-format off
#define WRITTEN_IN_LUA(X) \
  X(global_id, "global_id") \
  X(local_id, "local_id") \
  X(group_id, "group_id") \
  X(global_size, "global_size") \
  X(local_size, "local_size") \
  X(group_count, "group_count") \
  X(shared_array, "shared") \
  X(private_array, "private") \
  X(barrier, "barrier") \
  X(fence, "fence") \
  X(exchange, "exchange") \
  X(atomic_add, "atomic.add") \
  X(atomic_sub, "atomic.sub") \
  X(atomic_min, "atomic.min") \
  X(atomic_max, "atomic.max") \
  X(atomic_band, "atomic.band") \
  X(atomic_bor, "atomic.bor") \
  X(atomic_bxor, "atomic.bxor") \
  X(atomic_exchange, "atomic.exchange") \
  X(atomic_cas, "atomic.cas") \
  X(atomic_load, "atomic.load") \
  X(atomic_store, "atomic.store") \
  X(wide_load, "wide.load") \
  X(wide_store, "wide.store") \
  X(resident, "resident") \
  X(unroll, "unroll") \
  X(group_reduce, "group.reduce") \
  X(group_scan, "group.scan") \
  X(group_broadcast, "group.broadcast") \
  X(group_any, "group.any") \
  X(group_all, "group.all") \
  X(warp_size, "warp.size") \
  X(warp_lane, "warp.lane") \
  X(warp_shuffle, "warp.shuffle") \
  X(warp_ballot, "warp.ballot") \
  X(warp_match, "warp.match") \
  X(warp_sync, "warp.sync") \
  X(warp_reduce, "warp.reduce") \
  X(warp_scan, "warp.scan") \
  X(attempt, "attempt") \
  X(give_up, "give_up") \
  X(random_bits, "random_bits") \
  X(as_element, "as_element") \
  X(copy_element, "copy_element") \
  X(copy_value, "copy_value")
// clang-format on

#define DEFINE(function, name)        \
  static int function(lua_State *L) { \
    return call_stand_in(L, name);    \
  }
#define LIST_ENTRY(function, name) {name, function},
WRITTEN_IN_LUA(DEFINE)

static int target(lua_State *L) {
  lua_pushliteral(L, "lua");
  return 1;
}

static int make_static(lua_State *L) {
  lua_settop(L, 1);
  return 1;
}

static int is_constant(lua_State *L) {
  lua_pushboolean(L, false);
  return 1;
}

const luaL_Reg intrinsic_functions[] = {
    {"f32", to_f32},
    {"f64", to_f64},
    {"i64", to_i64},
    {"i32", to_i32},
    {"i16", to_i16},
    {"i8", to_i8},
    {"u32", to_u32},
    {"u16", to_u16},
    {"u8", to_u8},
    {"target", target},
    {"static", make_static},
    {"is_constant", is_constant},
    WRITTEN_IN_LUA(LIST_ENTRY){NULL, NULL},
};
