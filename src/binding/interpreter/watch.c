// The hook through which the interpreter sees what a function does, in front of any debugger's; and threads
// that keep both.
#include "binding/calls/builtins.h"
#include "binding/interpreter/interpreter.h"

#include <string.h>

enum { TICK = 1000, MAX_GENERATOR_BYTES = 64 };

// Its address is the registry's key for a weak table, of each thread's Watch; and the key there for the
// latest.
static const char watches_key;

typedef struct {
  lua_CFunction random;
  bool ticks, is_spent;
  // The hook that was there before.
  lua_Hook hook;
  int mask, count;
  char generator[MAX_GENERATOR_BYTES];
} Watch;

static Watch *push_watch(lua_State *L) {
  push_weak_table(L, &watches_key, "k");
  lua_pushthread(L);
  lua_rawget(L, -2);
  lua_remove(L, -2);
  return lua_touserdata(L, -1);
}

// math.random, at the top of the stack, runs as usual. Then its generator is put back, and its result is
// replaced by the one that a compiled device gives.
static void see_random(lua_State *L, lua_Debug *event, Watch *watch) {
  lua_getupvalue(L, -1, 1);
  void *generator = lua_touserdata(L, -1);
  size_t size = generator && lua_rawlen(L, -1) <= MAX_GENERATOR_BYTES ? lua_rawlen(L, -1) : 0;
  bool returns = event->event == LUA_HOOKRET;
  if (size > 0) {
    memcpy(returns ? generator : watch->generator, returns ? watch->generator : generator, size);
  }
  if (returns) {
    lua_getinfo(L, "r", event);
    for (int i = 1; i < event->ftransfer; i++) {
      lua_getlocal(L, event, i);
    }
    interpreter_call(L, "on_random", event->ftransfer - 1, 1);
    lua_setlocal(L, event, event->ftransfer);
  }
}

// A coroutine of the user's inherits the hook, and has no Watch. It gets the hook that it would have had.
static void step_aside(lua_State *L) {
  push_weak_table(L, &watches_key, "k");
  lua_rawgetp(L, -1, &watches_key);
  const Watch *latest = lua_touserdata(L, -1);
  lua_sethook(L, latest->hook, latest->mask, latest->count);
}

static void see(lua_State *L, lua_Debug *event) {
  int top = lua_gettop(L), kind = event->event == LUA_HOOKTAILCALL ? LUA_HOOKCALL : event->event;
  Watch *watch = push_watch(L);
  if (!watch) {
    step_aside(L);
  } else if (kind == LUA_HOOKCOUNT && watch->ticks &&
             (!watch->is_spent || (lua_getinfo(L, "S", event) && is_users_function(event)))) {
    lua_pushinteger(L, lua_gethookcount(L));
    interpreter_call(L, "on_instructions", 1, 0);
  } else if ((kind == LUA_HOOKCALL || kind == LUA_HOOKRET) && watch->random && lua_getinfo(L, "f", event) &&
             lua_tocfunction(L, -1) == watch->random) {
    see_random(L, event, watch);
  }
  lua_Hook next = watch && watch->mask & 1 << kind ? watch->hook : NULL;
  lua_settop(L, top);
  if (next) {
    next(L, event);
  }
}

// Makes the value at the top of the stack, a Watch or nil, that of the running thread.
static void install(lua_State *L) {
  const Watch *watch = lua_touserdata(L, -1);
  push_weak_table(L, &watches_key, "k");
  lua_pushthread(L);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  if (watch) {
    lua_pushvalue(L, -2);
    lua_rawsetp(L, -2, &watches_key);
  }
  lua_pop(L, 1);
  if (watch) {
    int mask = (watch->random ? LUA_MASKCALL | LUA_MASKRET : 0) | (watch->ticks ? LUA_MASKCOUNT : 0);
    lua_sethook(L, see, watch->mask | mask, watch->mask & LUA_MASKCOUNT ? watch->count : TICK);
  }
}

// (sees math.random, counts instructions): returns the Watch that was there.
static int start_watch(lua_State *L) {
  Watch watch = {lua_toboolean(L, 1) ? builtin_function(L, context_get(L), "math.random") : NULL,
                 lua_toboolean(L, 2),
                 false,
                 lua_gethook(L),
                 lua_gethookmask(L),
                 lua_gethookcount(L)};
  const Watch *outer = push_watch(L);
  if (watch.hook == see) {
    watch.hook = outer ? outer->hook : NULL;
    watch.mask = outer ? outer->mask : 0;
    watch.count = outer ? outer->count : 0;
  }
  *(Watch *)lua_newuserdatauv(L, sizeof watch, 0) = watch;
  install(L);
  lua_pop(L, 1);
  return 1;
}

// (what start_watch returned). A hook that a debugger has set meanwhile stays.
static int stop_watch(lua_State *L) {
  lua_settop(L, 1);
  const Watch *watch = push_watch(L);
  if (watch && lua_gethook(L) == see) {
    lua_sethook(L, watch->hook, watch->mask, watch->count);
  } else {
    lua_pushnil(L);
    lua_replace(L, 1);
  }
  lua_settop(L, 1);
  install(L);
  return 0;
}

// From now on each of the user's instructions is counted, so that a pcall cannot outlast the error.
static int spend_watch(lua_State *L) {
  Watch *watch = push_watch(L);
  watch->is_spent = true;
  lua_sethook(L, see, lua_gethookmask(L), 1);
  return 0;
}

// In the table at the top of the stack, gives the thread at `index` what the running one has.
static void inherit(lua_State *L, int index) {
  lua_pushvalue(L, index);
  lua_pushthread(L);
  lua_rawget(L, -3);
  lua_rawset(L, -3);
}

// (function): a coroutine with this thread's hook. Lua passes on a hook in C, but not the function that
// debug.sethook keeps for it.
static int new_thread(lua_State *L) {
  lua_settop(L, 1);
  lua_State *thread = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, thread, 1);
  push_weak_table(L, &watches_key, "k");
  inherit(L, 2);
  if (lua_getfield(L, LUA_REGISTRYINDEX, "_HOOKKEY") == LUA_TTABLE) {
    inherit(L, 2);
  }
  lua_settop(L, 2);
  return 1;
}

// (function): a hash of the lines of the calls that lead here from that function.
static int call_path(lua_State *L) {
  uint64_t hash = 0;
  lua_Debug frame;
  for (int level = 1; lua_getstack(L, level, &frame); level++, lua_pop(L, 1)) {
    lua_getinfo(L, "fl", &frame);
    if (lua_rawequal(L, 1, -1)) {
      break;
    }
    hash = (hash + (uint64_t)frame.currentline) * 0x9E3779B97F4A7C15;
  }
  lua_pushinteger(L, (lua_Integer)hash);
  return 1;
}

const luaL_Reg watch_functions[] = {
    {"start_watch", start_watch}, {"stop_watch", stop_watch}, {"spend_watch", spend_watch},
    {"new_thread", new_thread},   {"call_path", call_path},   {NULL, NULL},
};
