#include "binding/errors.h"

#include "binding/arrays/foreign.h"
#include "embedded.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_QUOTED_STRING = 40 };

const char *use_decimal_point(lua_State *L) {
  luaL_gsub(L, lua_tostring(L, -1), ",", ".");
  lua_remove(L, -2);
  return lua_tostring(L, -1);
}

// Lua's 14 digits would show 1.0000000000000002 as 1.0, in a message that says it is no integer.
static const char *push_float_text(lua_State *L, double value) {
  char digits[32];
  snprintf(digits, sizeof digits, LUA_NUMBER_FMT, value);
  if (strtod(digits, NULL) == value) {
    lua_pushfstring(L, "%f", value);
  } else {
    snprintf(digits, sizeof digits, "%.17g", value);
    lua_pushstring(L, digits);
  }
  return use_decimal_point(L);
}

const char *push_value_text(lua_State *L, int index) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL:
    return lua_pushliteral(L, "nil");
  case LUA_TBOOLEAN:
    return lua_pushstring(L, lua_toboolean(L, index) ? "true" : "false");
  case LUA_TNUMBER:
    if (lua_isinteger(L, index)) {
      return lua_pushfstring(L, "%I", lua_tointeger(L, index));
    }
    return push_float_text(L, lua_tonumber(L, index));
  case LUA_TSTRING:
    if (lua_rawlen(L, index) <= LONGEST_QUOTED_STRING) {
      return lua_pushfstring(L, "the string \"%s\"", lua_tostring(L, index));
    }
    return lua_pushliteral(L, "a string");
  default:
    if (foreign_test(L, index) && luaL_getmetafield(L, index, "__name") == LUA_TSTRING) {
      lua_pushfstring(L, "a %s", lua_tostring(L, -1));
      lua_remove(L, -2);
      return lua_tostring(L, -1);
    }
    return lua_pushfstring(L, "a %s", luaL_typename(L, index));
  }
}

bool is_users_function(const lua_Debug *function) {
  return strncmp(function->source, LIBRARY_SOURCE, strlen(LIBRARY_SOURCE)) != 0;
}

bool find_user_frame(lua_State *L, lua_Debug *frame, int *level) {
  for (*level = 0; lua_getstack(L, *level, frame); ++*level) {
    lua_getinfo(L, "Sl", frame);
    if (frame->currentline > 0 && is_users_function(frame)) {
      return true;
    }
  }
  return false;
}

void function_position(lua_State *L, int index, char *text, size_t size) {
  lua_Debug function;
  luaL_checkstack(L, 1, NULL);
  if (lua_isfunction(L, index)) {
    lua_pushvalue(L, index);
    lua_getinfo(L, ">S", &function);
    if (function.linedefined >= 0 && is_users_function(&function)) {
      snprintf(text, size, "%s:%d", function.short_src, function.linedefined);
    }
  }
}

void push_user_position(lua_State *L) {
  lua_Debug frame;
  int level;
  if (find_user_frame(L, &frame, &level)) {
    lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
  } else {
    lua_pushliteral(L, "");
  }
}

_Noreturn void raise_error(lua_State *L, const char *format, ...) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  // Second, because a finalizer that this runs may overwrite text that the arguments point to.
  push_user_position(L);
  lua_insert(L, -2);
  lua_concat(L, 2);
  lua_error(L);
  __builtin_unreachable();
}

_Noreturn void raise_out_of_memory(lua_State *L) {
  raise_error(L, "not enough memory");
}
