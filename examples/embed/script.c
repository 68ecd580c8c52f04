#include "script.h"

#include <lauxlib.h>
#include <stdio.h>
#include <string.h>

enum { MAX_INSTRUCTIONS = 1000000 };

bool script_read_if_changed(Script *script) {
  static char text[MAX_SCRIPT_BYTES];
  FILE *file = fopen(script->path, "rb");
  if (!file) {
    return false;
  }
  size_t length = fread(text, 1, sizeof text, file);
  fclose(file);
  bool has_changed = length != script->length || memcmp(text, script->text, length) != 0;
  memcpy(script->text, text, length);
  script->length = length;
  return has_changed;
}

static void stop_script(lua_State *L, lua_Debug *unused) {
  (void)unused;
  luaL_error(L, "the script runs for too long");
}

int script_load(const Script *script, lua_State *L) {
  if (script->length == MAX_SCRIPT_BYTES) {
    lua_pushliteral(L, "the script is too long");
    return LUA_ERRRUN;
  }
  int status = luaL_loadbufferx(L, script->text, script->length, "=rule", "t");
  lua_sethook(L, stop_script, LUA_MASKCOUNT, MAX_INSTRUCTIONS);
  status = status == LUA_OK ? lua_pcall(L, 0, 1, 0) : status;
  lua_sethook(L, NULL, 0, 0);
  if (status == LUA_OK && !lua_isfunction(L, -1)) {
    lua_pop(L, 1);
    lua_pushliteral(L, "the script must return a function");
    return LUA_ERRRUN;
  }
  return status;
}
