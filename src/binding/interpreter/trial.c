#include "binding/interpreter/trial.h"

#include "binding/calls/builtins.h"

// A hook has no data of its own, so it finds this in the registry, by its thread.
typedef struct {
  lua_CFunction print;
  int instructions_left;
  bool met_print;
} Trial;

static Trial *trial_of(lua_State *thread) {
  lua_rawgetp(thread, LUA_REGISTRYINDEX, thread);
  Trial *trial = lua_touserdata(thread, -1);
  lua_pop(thread, 1);
  return trial;
}

// The hook then runs at every instruction, so that a pcall cannot outlast the error.
static void stop(lua_State *thread) {
  lua_sethook(thread, lua_gethook(thread), lua_gethookmask(thread), 1);
  lua_pushnil(thread);
  lua_error(thread);
}

// Stops at the limit, or just before `print` would write.
static void watch(lua_State *thread, lua_Debug *event) {
  Trial *trial = trial_of(thread);
  lua_getinfo(thread, "f", event);
  if (trial) {
    trial->met_print = lua_tocfunction(thread, -1) == trial->print;
  }
  if (!trial || trial->met_print || event->event == LUA_HOOKCOUNT) {
    stop(thread);
  }
}

static int print_nothing(lua_State *L) {
  (void)L;
  return 0;
}

// Runs before each instruction, which is slow. A function passes through a register on its way to a call.
static void silence(lua_State *thread, lua_Debug *event) {
  Trial *trial = trial_of(thread);
  if (!trial || trial->instructions_left-- <= 0) {
    stop(thread);
    return;
  }
  for (int n = 1; lua_getlocal(thread, event, n); n++) {
    bool is_print = lua_tocfunction(thread, -1) == trial->print;
    lua_pop(thread, 1);
    if (is_print) {
      lua_pushcfunction(thread, print_nothing);
      lua_setlocal(thread, event, n);
    }
  }
}

// Pushes the result if there is one.
static bool attempt(lua_State *L, Trial *trial, lua_Hook hook, int mask, int count) {
  lua_State *thread = lua_newthread(L);
  lua_pushlightuserdata(L, trial);
  lua_rawsetp(L, LUA_REGISTRYINDEX, thread);
  for (int i = 1; i <= 3; i++) {
    lua_pushvalue(L, i);
  }
  lua_xmove(L, thread, 3);
  lua_sethook(thread, hook, mask, count);
  bool has_result = lua_pcall(thread, 2, 1, 0) == LUA_OK;
  lua_pushnil(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, thread);
  lua_xmove(thread, L, has_result);
  return has_result;
}

int try_call(lua_State *L) {
  int limit = (int)luaL_checkinteger(L, 4);
  Caches *caches = caches_get(L, context_get(L));
  caches->print = caches->print ? caches->print : builtin_function(L, context_get(L), "print");
  Trial trial = {caches->print, limit};
  return attempt(L, &trial, watch, LUA_MASKCOUNT | LUA_MASKCALL, limit) ||
         (trial.met_print && attempt(L, &trial, silence, LUA_MASKCOUNT, 1));
}
