#include "binding/context.h"

#include "binding/c_api/api.h"
#include "binding/devices/profile.h"
#include "binding/devices/streams.h"

Context *context_get(lua_State *L) {
  return context_enter(L, lua_touserdata(L, lua_upvalueindex(1)));
}

Context *context_enter(lua_State *L, Context *context) {
  if (!context->runtime) {
    raise_error(L, "the gpu module has shut down, because its Lua state is closing");
  }
  if (context->scopes) {
    scope_follow(L, context);
  }
  if (context->profile_count > 0) {
    profile_follow(L, context);
  }
  if (context->lender) {
    lender_follow(context);
  }
  return context;
}

void context_set_functions(lua_State *L, int context_index, const luaL_Reg *functions) {
  lua_pushvalue(L, context_index);
  luaL_setfuncs(L, functions, 1);
}

Device *context_device(lua_State *L, Context *context) {
  if (context->scope) {
    return context->scope->device;
  }
  if (!context->device) {
    Device *device = NULL;
    context_check(L, context, runtime_find_device(context->runtime, NULL, &device));
    context->device = device;
  }
  return context->device;
}

void context_check(lua_State *L, Context *context, Status status) {
  if (status == STATUS_NO_HOST_MEMORY) {
    raise_out_of_memory(L);
  }
  if (status != STATUS_OK) {
    raise_error(L, "%s", runtime_error(context->runtime));
  }
}

bool inside_finalizer(lua_State *L) {
  // Before 5.4.4 a finalizer looks the same as a stopped collector.
  return lua_gc(L, LUA_GCISRUNNING) < (LUA_VERSION_RELEASE_NUM >= 50404 ? 0 : 1);
}

void push_weak_table(lua_State *L, const void *key, const char *mode) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_newtable(L);
    lua_pushstring(L, mode);
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, key);
  }
}
