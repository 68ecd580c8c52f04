// The arrays that stand for captured tables during one launch: see compiler/front/staged.c.
#include "binding/call.h"
#include "binding/marshal.h"

// (call, table, dtype)
static int upload(lua_State *L) {
  const Call *call = lua_touserdata(L, 1);
  bool single = !device_info(call->device)->has_fp64;
  Dtype dtype = (Dtype)lua_tointeger(L, 3);
  table_upload(L, call->context, 2, call->device, single && dtype == DTYPE_F64 ? DTYPE_F32 : dtype, single);
  return 1;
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
  if (status != LUA_OK) {
    lua_pushnil(L);
    lua_remove(L, -2);
  }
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
