// The arrays that stand for captured tables during one launch: see compiler/front/captured/staged.c.
#include "binding/captured/walk.h"
#include "binding/marshal/marshal.h"

// (call, table, dtype)
static int upload(lua_State *L) {
  const Call *call = lua_touserdata(L, 1);
  bool single = !device_info(call->device)->has_fp64;
  Dtype dtype = (Dtype)lua_tointeger(L, 3);
  table_upload(L, call->context, 2, call->device, single && dtype == DTYPE_F64 ? DTYPE_F32 : dtype, single);
  return 1;
}

// Whether the table at the top of the stack has as many keys as its length.
static bool is_bare(lua_State *L) {
  lua_Integer left = (lua_Integer)lua_rawlen(L, -1);
  if (looks_like_bare_sequence(L, left)) {
    return true;
  }
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    left--;
  }
  return left == 0;
}

// Whether an array would hide something of the table at the top of the stack: a metatable, a row's field, or
// that it is empty and there to be filled.
static bool is_more_than_array(lua_State *L, int depth) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int top = lua_gettop(L);
  lua_Integer length = (lua_Integer)lua_rawlen(L, top);
  bool is_more = depth == MAX_RANK || length == 0 || lua_getmetatable(L, top) || (depth > 0 && !is_bare(L));
  for (lua_Integer i = 1; !is_more && i <= length && lua_rawgeti(L, top, i) == LUA_TTABLE; i++) {
    is_more = is_more_than_array(L, depth + 1);
    lua_pop(L, 1);
  }
  lua_settop(L, top);
  return is_more;
}

void push_staged(Call *call, int table, Dtype dtype) {
  lua_State *L = call->L;
  if (lua_getmetatable(L, table)) {
    lua_pushnil(L);
    lua_remove(L, -2);
    return;
  }
  lua_pushcfunction(L, upload);
  lua_pushlightuserdata(L, call);
  lua_pushvalue(L, table);
  lua_pushinteger(L, dtype);
  int status = lua_pcall(L, 3, 1, 0);
  if (status == LUA_ERRMEM) {
    lua_error(L);
  }
  // Only now, since the upload refuses a table that is too large to go through.
  lua_pushvalue(L, table);
  bool is_unfit = status != LUA_OK || is_more_than_array(L, 0);
  lua_pop(L, 1);
  if (is_unfit) {
    lua_pushnil(L);
    lua_remove(L, -2);
  }
}

static _Noreturn void raise_reached_twice(lua_State *L) {
  raise_error(L,
              "cannot compile a function whose threads share a table, by atomics or across a barrier, if it "
              "or one of its rows is also reached in another way: use an array, or separate tables");
}

// Enters the table at the top of the stack in the set at `claimed`, with its rows. The value is whether it is
// a row.
static void claim(const Call *call, int claimed, int rank, bool is_row) {
  lua_State *L = call->L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const void *address = lua_topointer(L, -1);
  if (lua_rawgetp(L, claimed, address) != LUA_TNIL ||
      (call->routine->atlas && map_get(&call_walk(call)->rows, (uintptr_t)address))) {
    raise_reached_twice(L);
  }
  lua_pop(L, 1);
  lua_pushboolean(L, is_row);
  lua_rawsetp(L, claimed, address);
  for (lua_Integer i = rank > 1 ? (lua_Integer)lua_rawlen(L, -1) : 0; i > 0; i--, lua_pop(L, 1)) {
    if (lua_rawgeti(L, -1, i) == LUA_TTABLE) {
      claim(call, claimed, rank - 1, true);
    }
  }
}

void check_staged_apart(const Call *call) {
  lua_State *L = call->L;
  const Routine *routine = call->routine;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  int claimed = lua_gettop(L);
  for (int i = 0; i < routine->read_count; i++, lua_settop(L, claimed)) {
    const Read *read = &routine->reads[i];
    if (read->step == STEP_STAGE && read->seen.kind == SEEN_ARRAY) {
      lua_pushvalue(L, call->first_read_index + read->parent);
      claim(call, claimed, read->seen.rank, false);
    }
  }
  for (int i = 0; i < routine->read_count; i++, lua_settop(L, claimed)) {
    const Read *read = &routine->reads[i];
    if (read->step == STEP_ELEMENT) {
      lua_rawgetp(L, claimed, lua_topointer(L, call->first_read_index + read->parent));
      if (lua_toboolean(L, -1)) {
        raise_reached_twice(L);
      }
    }
  }
  lua_pop(L, 1);
}

void copy_back_staged(Call *call) {
  const Routine *routine = call->routine;
  for (int i = 0; routine->stages_tables && i < routine->read_count; i++) {
    const Read *read = &routine->reads[i];
    if (read->step == STEP_STAGE && read->is_written) {
      table_download(call->L, call->context, call->first_read_index + i,
                     call->first_read_index + read->parent);
      lua_pop(call->L, 1);
    }
  }
}
