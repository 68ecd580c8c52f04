// What the C hosts of the specs share. A failed check ends the program with a message.
#ifndef SPEC_HOST_H
#define SPEC_HOST_H

#include <luagpu.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check_at(int holds, const char *text, const char *file, int line) {
  if (!holds) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
    exit(EXIT_FAILURE);
  }
}

#define CHECK(condition) check_at(!!(condition), #condition, __FILE__, __LINE__)

// With the standard libraries, and the module in the global `gpu`.
static inline lua_State *new_state(void) {
  lua_State *L = luaL_newstate();
  CHECK(L);
  luaL_openlibs(L);
  luaL_requiref(L, "gpu", luaopen_gpu, 1);
  lua_pop(L, 1);
  return L;
}

static inline void run_at(lua_State *L, const char *code, const char *file, int line) {
  if (luaL_loadbuffer(L, code, strlen(code), "=script") != LUA_OK ||
      lua_pcall(L, 0, LUA_MULTRET, 0) != LUA_OK) {
    check_at(0, lua_tostring(L, -1), file, line);
  }
}

// Runs Lua code, which must succeed, and leaves its results on the stack.
#define RUN(L, code) run_at(L, code, __FILE__, __LINE__)

#endif
