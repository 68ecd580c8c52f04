// What the device library's mathematics does in plain Lua.
#include "compiler/mathematics.h"

#include "binding/calls/intrinsics.h"

#include <string.h>

// A function is known by its address, so each needs one of its own.
#define OF_FLOAT(name, function)                         \
  static int name(lua_State *L) {                        \
    lua_pushnumber(L, function(luaL_checknumber(L, 1))); \
    return 1;                                            \
  }
OF_FLOAT(call_rsqrt, reciprocal_root)
OF_FLOAT(call_cbrt, cube_root)
OF_FLOAT(call_erf, erf)
OF_FLOAT(call_erfc, erfc)
OF_FLOAT(call_lgamma, log_gamma)
OF_FLOAT(call_expm1, expm1)
OF_FLOAT(call_log1p, log1p)
OF_FLOAT(call_sinh, sinh)
OF_FLOAT(call_cosh, cosh)
OF_FLOAT(call_tanh, tanh)

#define OF_INTEGER(name, function)                         \
  static int name(lua_State *L) {                          \
    lua_pushinteger(L, function(luaL_checkinteger(L, 1))); \
    return 1;                                              \
  }
OF_INTEGER(call_popcount, count_ones)
OF_INTEGER(call_clz, leading_zeros)
OF_INTEGER(call_ctz, trailing_zeros)

static int call_fma(lua_State *L) {
  double a = luaL_checknumber(L, 1), b = luaL_checknumber(L, 2);
  lua_pushnumber(L, fma(a, b, luaL_checknumber(L, 3)));
  return 1;
}

static int clamp(lua_State *L) {
  bool are_integers = lua_isinteger(L, 1) && lua_isinteger(L, 2) && lua_isinteger(L, 3);
  for (int i = 1; i <= 3 && !are_integers; i++) {
    lua_pushnumber(L, luaL_checknumber(L, i));
    lua_replace(L, i);
  }
  int raised = lua_compare(L, 1, 2, LUA_OPLT) ? 2 : 1;
  lua_pushvalue(L, lua_compare(L, 3, raised, LUA_OPLT) ? 3 : raised);
  return 1;
}

static int call_hypot(lua_State *L) {
  double a = luaL_checknumber(L, 1);
  lua_pushnumber(L, hypot(a, luaL_checknumber(L, 2)));
  return 1;
}

static int call_mulhi(lua_State *L) {
  lua_Integer a = luaL_checkinteger(L, 1);
  lua_pushinteger(L, high_product(a, luaL_checkinteger(L, 2)));
  return 1;
}

static bool names_f32(lua_State *L) {
  size_t length = 3;
  const char *name = lua_isnoneornil(L, 2)           ? "f64"
                     : lua_type(L, 2) == LUA_TSTRING ? lua_tolstring(L, 2, &length)
                                                     : "";
  bool is_f32 = strcmp(name, "f32") == 0;
  luaL_argcheck(L, length == 3 && (is_f32 || strcmp(name, "f64") == 0), 2, "\"f32\" or \"f64\" expected");
  return is_f32;
}

static int float_bits(lua_State *L) {
  double real = luaL_checknumber(L, 1);
  float single = lua_isinteger(L, 1) ? (float)lua_tointeger(L, 1) : (float)real;
  uint32_t narrow;
  int64_t wide;
  memcpy(&narrow, &single, sizeof narrow);
  memcpy(&wide, &real, sizeof wide);
  lua_pushinteger(L, names_f32(L) ? narrow : wide);
  return 1;
}

static int bits_float(lua_State *L) {
  int64_t bits = luaL_checkinteger(L, 1);
  float single;
  double real;
  memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
  memcpy(&real, &bits, sizeof real);
  lua_pushnumber(L, names_f32(L) ? single : real);
  return 1;
}

// Written in Lua. It serves arrays too, whose errors need the caller's frame, which only C keeps.
static int dot(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &standard_library_key);
  lua_getfield(L, -1, "gpu.dot");
  lua_insert(L, 1);
  lua_pop(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

const luaL_Reg mathematics_functions[] = {
    {"fma", call_fma},
    {"rsqrt", call_rsqrt},
    {"cbrt", call_cbrt},
    {"hypot", call_hypot},
    {"erf", call_erf},
    {"erfc", call_erfc},
    {"lgamma", call_lgamma},
    {"expm1", call_expm1},
    {"log1p", call_log1p},
    {"sinh", call_sinh},
    {"cosh", call_cosh},
    {"tanh", call_tanh},
    {"clz", call_clz},
    {"ctz", call_ctz},
    {"popcount", call_popcount},
    {"mulhi", call_mulhi},
    {"float_bits", float_bits},
    {"bits_float", bits_float},
    {"dot", dot},
    {"clamp", clamp},
    {NULL, NULL},
};
