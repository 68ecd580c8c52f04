// What the files of the program sharing.c have in common.
#ifndef SPEC_PROBE_H
#define SPEC_PROBE_H

#include "../../src/binding/c_api/dlpack.h"
#include "platform.h"

enum { MOST_WRAPPINGS = 256, MOST_BUFFERS = 64 };

// What one case has done.
typedef struct {
  struct {
    VersionedTensor versioned;
    LegacyTensor legacy;
    int is_taken, releases;
  } wrappings[MOST_WRAPPINGS];
  void *buffers[MOST_BUFFERS], *second_queue;
  int wrapping_count, buffer_count;
  // Whether the next call of the API gets only `ration` allocations from Lua.
  int is_rationed, is_in_call, ration;
  // A loan that is to outlast the state.
  luagpu_loan *late_loan;
  void *late_memory;
  char late_bytes[16];
} Done;

extern Done done;
extern Platform *platform; // NULL on the `lua` device
// The C API, as Lua functions.
extern const luaL_Reg api_functions[], dlpack_functions[];

// Makes a call of the API, which must leave `results` values on the stack, or else only a message.
#define API(results, call)                                            \
  do {                                                                \
    int top = lua_gettop(L);                                          \
    done.is_in_call = 1;                                              \
    int status = (call);                                              \
    done.is_in_call = done.is_rationed = 0;                           \
    CHECK(lua_gettop(L) == top + (status == LUA_OK ? (results) : 1)); \
    if (status != LUA_OK) {                                           \
      lua_pushnil(L);                                                 \
      lua_insert(L, -2);                                              \
      return 2;                                                       \
    }                                                                 \
  } while (0)

static inline size_t size_at(lua_State *L, int index) {
  return (size_t)luaL_optinteger(L, index, 0);
}

static inline luagpu_dtype dtype_at(lua_State *L, int index) {
  static const char *const dtypes[] = {"f64", "f32", "i64", "i32",  "i16",  "i8",
                                       "u32", "u16", "u8",  "bool", "none", NULL};
  return (luagpu_dtype)luaL_checkoption(L, index, NULL, dtypes);
}

static inline int list_at(lua_State *L, int index, int64_t *items) {
  int count = (int)lua_rawlen(L, index);
  for (int i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, i + 1);
    items[i] = lua_tointeger(L, -1);
  }
  return count;
}

static inline void set_integer(lua_State *L, const char *name, int64_t value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static inline void set_list(lua_State *L, const char *name, const int64_t *items, int count) {
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, items[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, name);
}

static inline void count_release(void *releases) {
  ++*(int *)releases;
}

static inline int new_wrapping(void) {
  CHECK(done.wrapping_count < MOST_WRAPPINGS);
  return done.wrapping_count++;
}

static inline int take_wrapping(lua_State *L, int number) {
  done.wrappings[number].is_taken = 1;
  lua_pushinteger(L, number);
  return 2;
}

#endif
