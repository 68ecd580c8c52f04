// One element, between Lua's stack and memory. Inline, because marshalling spends its time here.
#ifndef LUAGPU_ELEMENT_H
#define LUAGPU_ELEMENT_H

#include "compiler/dtype.h"

#include <lua.h>
#include <math.h>
#include <string.h>

enum { MAX_ELEMENT_BYTES = 8 };

// Whether `rounded` has lost nothing of the number at `index` but a float's last digits.
static inline bool element_survives_rounding(lua_State *L, int index, double rounded) {
  if (lua_isinteger(L, index)) {
    return rounded < 0x1p63 && (lua_Integer)rounded == lua_tointeger(L, index);
  }
  return !isinf(rounded) || isinf(lua_tonumber(L, index));
}

static inline void element_store_integer(lua_Integer value, int size, void *target) {
  switch (size) {
  case 1:
    memcpy(target, &(uint8_t){(uint8_t)value}, 1);
    break;
  case 2:
    memcpy(target, &(uint16_t){(uint16_t)value}, 2);
    break;
  case 4:
    memcpy(target, &(uint32_t){(uint32_t)value}, 4);
    break;
  default:
    memcpy(target, &value, 8);
  }
}

// Stores the value at `index`, whose Lua type is `type`. Returns false if `dtype` cannot hold it.
static inline bool element_store(lua_State *L, int index, int type, Dtype dtype, void *target) {
  if (type != (dtype == DTYPE_BOOL ? LUA_TBOOLEAN : LUA_TNUMBER)) {
    return false;
  }
  switch (dtype) {
  case DTYPE_F64: {
    double value = lua_tonumber(L, index);
    memcpy(target, &value, sizeof value);
    return fabs(value) < 0x1p53 || element_survives_rounding(L, index, value);
  }
  case DTYPE_F32: {
    float value = (float)lua_tonumber(L, index);
    memcpy(target, &value, sizeof value);
    return fabsf(value) < 0x1p24F || element_survives_rounding(L, index, value);
  }
  case DTYPE_BOOL:
    element_store_integer(lua_toboolean(L, index), 1, target);
    return true;
  default: {
    int exact;
    lua_Integer value = lua_tointegerx(L, index, &exact);
    element_store_integer(value, dtype_info[dtype].size, target);
    return exact && value >= dtype_info[dtype].min && value <= dtype_info[dtype].max;
  }
  }
}

#define ELEMENT_AS(type, source) (*(type *)memcpy(&(type){0}, source, sizeof(type)))

static inline void element_push(lua_State *L, Dtype dtype, const void *source) {
  switch (dtype) {
  case DTYPE_F64:
    lua_pushnumber(L, ELEMENT_AS(double, source));
    break;
  case DTYPE_F32:
    lua_pushnumber(L, ELEMENT_AS(float, source));
    break;
  case DTYPE_I64:
    lua_pushinteger(L, ELEMENT_AS(int64_t, source));
    break;
  case DTYPE_I32:
    lua_pushinteger(L, ELEMENT_AS(int32_t, source));
    break;
  case DTYPE_I16:
    lua_pushinteger(L, ELEMENT_AS(int16_t, source));
    break;
  case DTYPE_I8:
    lua_pushinteger(L, ELEMENT_AS(int8_t, source));
    break;
  case DTYPE_U32:
    lua_pushinteger(L, ELEMENT_AS(uint32_t, source));
    break;
  case DTYPE_U16:
    lua_pushinteger(L, ELEMENT_AS(uint16_t, source));
    break;
  case DTYPE_U8:
    lua_pushinteger(L, ELEMENT_AS(uint8_t, source));
    break;
  default:
    lua_pushboolean(L, ELEMENT_AS(uint8_t, source));
  }
}

#endif
