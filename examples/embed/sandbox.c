#include "sandbox.h"

#include <lauxlib.h>
#include <luagpu.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

enum { MAX_STEPS = 10000, MAX_DEVICE_BYTES = 64 << 20 };
// What stays on Lua's stack: the function that ADVANCE gives, and the rule in force or nil.
enum { ADVANCE_INDEX = 1, RULE_INDEX };

// Nothing is stored until the rule is known to have given all four values, with no fault.
static const char ADVANCE[] =
    "local gpu, dt, x, y, vx, vy = ...\n"
    "local options = { dtype = { 'f32', 'f32', 'f32', 'f32' }, precision = 'f32' }\n"
    "return function(rule)\n"
    "  local a, b, c, d = gpu.map(x, y, vx, vy, dt, rule, options)\n"
    "  gpu.sync()\n"
    "  x:assign(a); y:assign(b); vx:assign(c); vy:assign(d)\n"
    "end\n";

static void require_lua(lua_State *L, int status) {
  require(status == LUA_OK, status == LUA_OK ? "" : lua_tostring(L, -1));
}

lua_State *sandbox_open(const Box *box) {
  lua_State *L = luaL_newstate();
  require(L, "not enough memory");
  luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, 1);
  lua_pop(L, 1);
  luagpu_limit_memory(L, MAX_DEVICE_BYTES);
  luagpu_limit_steps(L, MAX_STEPS);
  luagpu_forbid(L, LUAGPU_FORBID_ALL);
  require_lua(L, luagpu_adopt_opencl(L, box->context, box->queue));

  require_lua(L, luaL_loadbuffer(L, ADVANCE, strlen(ADVANCE), "=advance"));
  luaL_requiref(L, "gpu", luaopen_gpu, 1);
  lua_pushnumber(L, 1.0 / FRAMES_A_SECOND);
  for (int field = 0; field < FIELDS; field++) {
    require_lua(
        L, luagpu_wrap_opencl(L, box->fields[field], 0, LUAGPU_F32, 1, &(int64_t){PARTICLES}, 0, NULL, NULL));
  }
  require_lua(L, lua_pcall(L, 2 + FIELDS, 1, 0));
  lua_pushnil(L);
  return L;
}

// Pops the message.
static void complain(lua_State *L, const char *outcome) {
  fprintf(stderr, "%s: %s\n", outcome, lua_isstring(L, -1) ? lua_tostring(L, -1) : "an error");
  lua_pop(L, 1);
}

// Moves the particles by the rule at `index`, or pushes a message and leaves them as they were.
static int advance(lua_State *L, int index) {
  lua_pushvalue(L, ADVANCE_INDEX);
  lua_pushvalue(L, index);
  return lua_pcall(L, 1, 0, 0);
}

void sandbox_run_frame(lua_State *L, Script *script) {
  if (script_read_if_changed(script)) {
    if (script_load(script, L) == LUA_OK && advance(L, RULE_INDEX + 1) == LUA_OK) {
      lua_replace(L, RULE_INDEX);
      return;
    }
    complain(L, "keeping the old rule");
    lua_settop(L, RULE_INDEX);
  }
  require(!lua_isnil(L, RULE_INDEX), "there is no rule to start with");
  if (advance(L, RULE_INDEX) != LUA_OK) {
    complain(L, "skipping a frame");
  }
}
