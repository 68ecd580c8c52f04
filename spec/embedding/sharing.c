// sharing BACKEND DEVICE_NAME CASES [NAME]: runs each case of a Lua file in a state of its own, and prints a
// line for it. The cases get the C API, and the host's own use of the device, as the table `host`.
#include "probe.h"

#include <unistd.h>

enum { PATIENCE_SECONDS = 300 };

Done done;
Platform *platform;

// The host's own work

// (bytes [, kind])
static int new_buffer(lua_State *L) {
  CHECK(done.buffer_count < MOST_BUFFERS);
  done.buffers[done.buffer_count] = platform->allocate(size_at(L, 1), lua_tostring(L, 2));
  lua_pushlightuserdata(L, done.buffers[done.buffer_count++]);
  return 1;
}

// (bytes): ordinary memory, in a userdata.
static int new_cpu_buffer(lua_State *L) {
  memset(lua_newuserdatauv(L, size_at(L, 1), 0), 0, size_at(L, 1));
  return 1;
}

// (memory, offset, bytes [, is ordinary])
static int peek(lua_State *L) {
  size_t bytes = size_at(L, 3);
  int is_ordinary = lua_toboolean(L, 4);
  char *target = lua_newuserdatauv(L, bytes, 0);
  if (is_ordinary) {
    memcpy(target, (char *)lua_touserdata(L, 1) + size_at(L, 2), bytes);
  } else {
    platform->read(lua_touserdata(L, 1), size_at(L, 2), bytes, target);
  }
  lua_pushlstring(L, target, bytes);
  return 1;
}

// (memory, offset, string)
static int poke(lua_State *L) {
  platform->write(lua_touserdata(L, 1), size_at(L, 2), lua_rawlen(L, 3), lua_tostring(L, 3));
  return 0;
}

// (memory, offset, count, i32)
static int fill(lua_State *L) {
  platform->fill(lua_touserdata(L, 1), size_at(L, 2), size_at(L, 3), (int32_t)lua_tointeger(L, 4));
  return 0;
}

// (whether to)
static int hold(lua_State *L) {
  (lua_toboolean(L, 1) ? platform->hold : platform->resume)();
  return 0;
}

// (count): of allocations, for the next call of the API.
static int allow(lua_State *L) {
  done.ration = (int)size_at(L, 1);
  done.is_rationed = 1;
  return 0;
}

static const luaL_Reg own_functions[] = {{"buffer", new_buffer}, {"cpu_buffer", new_cpu_buffer},
                                         {"peek", peek},         {"poke", poke},
                                         {"fill", fill},         {"hold", hold},
                                         {"allow", allow},       {NULL, NULL}};

// Running the cases

static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused;
  (void)old_size;
  if (size == 0) {
    free(block);
    return NULL;
  }
  return done.is_rationed && done.is_in_call && done.ration-- <= 0 ? NULL : realloc(block, size);
}

static void free_buffers(void) {
  while (done.buffer_count > 0) {
    platform->free(done.buffers[--done.buffer_count]);
  }
}

static void check_after_closing(void) {
  if (done.late_loan) {
    char bytes[sizeof done.late_bytes];
    platform->read(done.late_memory, 0, sizeof bytes, bytes);
    CHECK(memcmp(bytes, done.late_bytes, sizeof bytes) == 0);
    luagpu_end_loan(done.late_loan);
  }
  for (int i = 0; i < done.wrapping_count; i++) {
    CHECK(done.wrappings[i].releases == done.wrappings[i].is_taken);
  }
  free_buffers();
  if (done.second_queue) {
    platform->free_queue(done.second_queue);
  }
}

// False if there is no such case.
static int run_case(const char *backend, const char *path, int number, const char *only) {
  memset(&done, 0, sizeof done);
  lua_State *L = new_state();
  lua_setallocf(L, allocate, NULL);
  CHECK(luaL_dofile(L, path) == LUA_OK);
  int exists = lua_rawgeti(L, 1, number) == LUA_TTABLE;
  Platform before = platform ? *platform : (Platform){0};
  if (exists && lua_getfield(L, 2, backend) == LUA_TBOOLEAN && lua_getfield(L, 2, "name") &&
      (!only || strstr(lua_tostring(L, -1), only))) {
    printf("%s: ", lua_tostring(L, -1));
    fflush(stdout);
    lua_getfield(L, 2, "run");
    luaL_newlib(L, own_functions);
    luaL_setfuncs(L, api_functions, 0);
    luaL_setfuncs(L, dlpack_functions, 0);
    lua_getglobal(L, "gpu");
    lua_pushstring(L, backend);
    puts(lua_pcall(L, 3, 0, 0) == LUA_OK ? "passed" : lua_tostring(L, -1));
  }
  if (platform) {
    platform->resume();
  }
  lua_close(L);
  check_after_closing();
  if (platform) {
    *platform = before;
    CHECK(platform->is_undisturbed());
  }
  return exists;
}

int main(int count, char **arguments) {
  CHECK(count >= 4);
  alarm(PATIENCE_SECONDS); // a call that waits for a queue that is held would never return
  const char *backend = arguments[1];
  platform = strcmp(backend, "cuda") == 0     ? &cuda_platform
             : strcmp(backend, "opencl") == 0 ? &opencl_platform
                                              : NULL;
  if (platform) {
    platform->open(arguments[2]);
  }
  for (int number = 1; run_case(backend, arguments[3], number, arguments[4]); number++) {
  }
  return 0;
}
