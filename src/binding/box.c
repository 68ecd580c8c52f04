#include "binding/box.h"

#include <stdalign.h>
#include <string.h>

typedef struct {
  void (*release)(void *body);
  alignas(int64_t) char body[];
} Box;

void box_release(lua_State *L, int index) {
  Box *box = lua_touserdata(L, index);
  void (*release)(void *body) = box->release;
  box->release = NULL;
  if (release) {
    release(box->body);
  }
}

static int collect_box(lua_State *L) {
  box_release(L, 1);
  return 0;
}

void box_type_open(lua_State *L, Context *context) {
  lua_newtable(L);
  lua_pushcfunction(L, collect_box);
  lua_setfield(L, -2, "__gc");
  lua_pushcfunction(L, collect_box);
  lua_setfield(L, -2, "__close");
  context->box_metatable_ref = luaL_ref(L, LUA_REGISTRYINDEX);
}

void *box_push(lua_State *L, Context *context, size_t size, void (*release)(void *body)) {
  Box *box = lua_newuserdatauv(L, sizeof(Box) + size, 1);
  box->release = release;
  memset(box->body, 0, size);
  lua_rawgeti(L, LUA_REGISTRYINDEX, context->box_metatable_ref);
  lua_setmetatable(L, -2);
  return box->body;
}

void *box_at(lua_State *L, int index) {
  Box *box = lua_touserdata(L, index);
  return box ? box->body : NULL;
}

void *box_test(lua_State *L, Context *context, int index, void (*release)(void *body)) {
  Box *box = lua_touserdata(L, index);
  if (!box || !lua_getmetatable(L, index)) {
    return NULL;
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, context->box_metatable_ref);
  bool is_box = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_box && box->release == release ? box->body : NULL;
}
