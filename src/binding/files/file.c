#include "binding/files/file.h"

#include "binding/arguments.h"
#include "binding/box.h"
#include "binding/limits.h"
#include "binding/module.h"

static void release_file(void *file) {
  file_close(file);
}

File *file_at(lua_State *L, Context *context, int index) {
  File *file = box_test(L, context, index, release_file);
  luaL_argcheck(L, file && file->is_open, index, "expected an open file");
  return file;
}

void file_refuse(lua_State *L, int index, const char *failure) {
  lua_getiuservalue(L, index, 1);
  raise_error(L, "%s: %s", lua_tostring(L, -1), failure);
}

void file_check(lua_State *L, int index, const char *failure) {
  if (failure) {
    file_refuse(L, index, failure);
  }
}

// Takes (operation, path) from the stack.
static File *push_file(lua_State *L, const char *verb, const char *(*start)(File *file, const char *path)) {
  Context *context = context_get(L);
  const char *operation = luaL_checkstring(L, 1), *path = test_name(L, 2);
  limits_require_files(L, context, operation);
  if (!path) {
    raise_error(L, "%s: expected a path, got %s", operation,
                lua_type(L, 2) == LUA_TSTRING ? "a string with a zero byte" : push_value_text(L, 2));
  }
  File *file = box_push(L, context, sizeof(File), release_file);
  lua_pushfstring(L, "%s: cannot %s %s", operation, verb, *path ? path : "\"\"");
  lua_setiuservalue(L, -2, 1);
  const char *failure = start(file, path);
  if (failure) {
    file_close(file);
  }
  file_check(L, -1, failure);
  return file;
}

static int open_file(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)push_file(L, "read", file_open)->size);
  return 2;
}

static int create_file(lua_State *L) {
  push_file(L, "write", file_create);
  return 1;
}

// (file, why)
static int refuse_file(lua_State *L) {
  file_at(L, context_get(L), 1);
  file_refuse(L, 1, luaL_checkstring(L, 2));
}

// (file, offset, bytes)
static int read_text(lua_State *L) {
  const File *file = file_at(L, context_get(L), 1);
  uint64_t offset = (uint64_t)luaL_checkinteger(L, 2);
  size_t bytes = (size_t)luaL_checkinteger(L, 3);
  luaL_Buffer text;
  file_check(L, 1, file_read(file, offset, luaL_buffinitsize(L, &text, bytes), bytes));
  luaL_pushresultsize(&text, bytes);
  return 1;
}

// (file, text)
static int write_text(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 2, &length);
  file_check(L, 1, file_write(file_at(L, context_get(L), 1), text, length));
  return 0;
}

static int commit_file(lua_State *L) {
  file_check(L, 1, file_commit(file_at(L, context_get(L), 1)));
  return 0;
}

const luaL_Reg file_functions[] = {
    {"commit_file", commit_file},
    {"create_file", create_file},
    {"open_file", open_file},
    {"read_text", read_text},
    {"refuse_file", refuse_file},
    {"write_text", write_text},
    {NULL, NULL},
};
