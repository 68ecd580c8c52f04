// What the device library's functions do in plain Lua, and how they and Lua's own are recognised.
#include "binding/calls/intrinsics.h"

#include "binding/interpreter/interpreter.h"
#include "binding/operations.h"
#include "compiler/compiler.h"

#include <lualib.h>
#include <math.h>
#include <string.h>

enum { MAX_BUILTINS = 256 };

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

// Runs in a state of its own, whose libraries no program has touched.
static int find_builtins(lua_State *fresh) {
  lua_CFunction *found = lua_touserdata(fresh, 1);
  luaL_requiref(fresh, LUA_GNAME, luaopen_base, false);
  luaL_requiref(fresh, LUA_MATHLIBNAME, luaopen_math, true);
  luaL_requiref(fresh, LUA_STRLIBNAME, luaopen_string, true);
  luaL_requiref(fresh, LUA_TABLIBNAME, luaopen_table, true);
  luaL_requiref(fresh, LUA_IOLIBNAME, luaopen_io, true);
  luaL_requiref(fresh, LUA_LOADLIBNAME, luaopen_package, false);
  lua_getglobal(fresh, "ipairs");
  lua_newtable(fresh);
  lua_call(fresh, 1, 1);
  lua_setglobal(fresh, "ipairs_step");
  luaL_newlib(fresh, intrinsic_functions);
  luaL_setfuncs(fresh, mathematics_functions, 0);
  lua_setglobal(fresh, "gpu");
  for (int i = 0; builtin_name(i); i++) {
    const char *name = builtin_name(i), *dot = strchr(name, '.');
    lua_getglobal(fresh, dot ? lua_pushlstring(fresh, name, (size_t)(dot - name)) : LUA_GNAME);
    lua_getfield(fresh, -1, dot ? dot + 1 : name);
    found[i] = lua_tocfunction(fresh, -1);
    lua_settop(fresh, 0);
  }
  return 0;
}

void push_builtin_indices(lua_State *L) {
  lua_CFunction found[MAX_BUILTINS] = {NULL};
  lua_State *fresh = luaL_newstate();
  if (!fresh) {
    raise_out_of_memory(L);
  }
  lua_pushcfunction(fresh, find_builtins);
  lua_pushlightuserdata(fresh, found);
  int status = lua_pcall(fresh, 1, 0, 0);
  lua_close(fresh);
  if (status != LUA_OK) {
    raise_out_of_memory(L);
  }
  lua_newtable(L);
  for (int i = 0; i < MAX_BUILTINS; i++) {
    if (found[i]) {
      lua_pushcfunction(L, found[i]);
      lua_pushinteger(L, i);
      lua_rawset(L, -3);
    }
  }
}
