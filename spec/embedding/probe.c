// The C API as Lua functions, which give nil and a message on failure.
#include "probe.h"

#include <pthread.h>

static int is_cuda(void) {
  return platform == &cuda_platform;
}

// (dtype, shape, string)
static int push(lua_State *L) {
  int64_t shape[2 * LUAGPU_MAX_RANK];
  API(1, luagpu_push_array(L, dtype_at(L, 1), list_at(L, 2, shape), shape, lua_tostring(L, 3)));
  return 1;
}

// (array, dtype, count)
static int read_array(lua_State *L) {
  void *elements = lua_newuserdatauv(L, size_at(L, 3) * sizeof(double), 0);
  API(0, luagpu_read(L, -4, dtype_at(L, 2), size_at(L, 3), elements));
  luagpu_info info;
  API(0, luagpu_describe(L, 1, &info));
  lua_pushlstring(L, elements, info.bytes);
  return 1;
}

static int describe(lua_State *L) {
  luagpu_info info;
  API(0, luagpu_describe(L, 1, &info));
  lua_newtable(L);
  set_integer(L, "dtype", info.dtype);
  set_list(L, "shape", info.shape, info.rank);
  set_integer(L, "count", (int64_t)info.count);
  set_integer(L, "bytes", (int64_t)info.bytes);
  set_integer(L, "flags", info.flags);
  lua_pushfstring(L, (const char *[]){"cuda:%d", "opencl:%d", "lua"}[info.backend], info.device);
  lua_setfield(L, -2, "device");
  return 1;
}

static int succeed(lua_State *L) {
  lua_pushboolean(L, 1);
  return 1;
}

static int synchronize(lua_State *L) {
  API(0, luagpu_sync(L));
  return succeed(L);
}

static int sync_on_full_stack(lua_State *L) {
  while (lua_checkstack(L, 2)) {
    lua_pushnil(L);
  }
  return synchronize(L);
}

// (array): the message of each call.
static int null_outputs(lua_State *L) {
  struct _cl_mem *memory;
  size_t offset;
  void *pointer;
  luagpu_loan *loan;
  CHECK(luagpu_describe(L, 1, NULL) && luagpu_lend_opencl(L, 1, 0, NULL, &offset, &loan) &&
        luagpu_lend_opencl(L, 1, 0, &memory, NULL, &loan) &&
        luagpu_lend_opencl(L, 1, 0, &memory, &offset, NULL) && luagpu_lend_cuda(L, 1, 0, NULL, &loan) &&
        luagpu_lend_cuda(L, 1, 0, &pointer, NULL) && luagpu_export_dlpack(L, 1, 0, NULL) &&
        luagpu_export_dlpack_versioned(L, 1, 0, NULL));
  CHECK(!memory && !pointer && !loan);
  return lua_gettop(L) - 1;
}

// (["another" | "out-of-order"])
static int adopt(lua_State *L) {
  int which = luaL_checkoption(L, 1, "own", (const char *[]){"own", "another", "out-of-order", NULL});
  if (which) {
    done.second_queue = platform->new_queue(which == 2);
  }
  void *queue = which ? done.second_queue : platform->queue;
  API(0, is_cuda() ? luagpu_adopt_cuda(L, platform->context, queue)
                   : luagpu_adopt_opencl(L, platform->context, queue));
  platform->queue = queue;
  return succeed(L);
}

// The host works in the library's context and queue from now on. Says whether they are those that it had.
static int borrow_queue(lua_State *L) {
  Platform before = *platform;
  if (is_cuda()) {
    struct CUctx_st *context;
    struct CUstream_st *stream;
    API(0, luagpu_get_cuda(L, &context, &stream));
    platform->context = context;
    platform->queue = stream;
  } else {
    struct _cl_context *context;
    struct _cl_command_queue *queue;
    API(0, luagpu_get_opencl(L, &context, &queue));
    platform->context = context;
    platform->queue = queue;
  }
  lua_pushboolean(L, before.context == platform->context && before.queue == platform->queue);
  return 1;
}

// (memory, offset, dtype, shape [, flags]): the array, and a number for `releases`.
static int wrap(lua_State *L) {
  int64_t shape[2 * LUAGPU_MAX_RANK];
  int rank = list_at(L, 4, shape), number = new_wrapping();
  unsigned flags = (unsigned)size_at(L, 5);
  void *memory = lua_touserdata(L, 1), *releases = &done.wrappings[number].releases;
  API(1, is_cuda() ? luagpu_wrap_cuda(L, (void *)((uintptr_t)memory + size_at(L, 2)), dtype_at(L, 3), rank,
                                      shape, flags, count_release, releases)
                   : luagpu_wrap_opencl(L, memory, size_at(L, 2), dtype_at(L, 3), rank, shape, flags,
                                        count_release, releases));
  return take_wrapping(L, number);
}

static int releases(lua_State *L) {
  lua_pushinteger(L, done.wrappings[size_at(L, 1)].releases);
  return 1;
}

// (array [, flags]): its memory, its offset and the loan.
static int lend(lua_State *L) {
  unsigned flags = (unsigned)size_at(L, 2);
  void *pointer = NULL;
  struct _cl_mem *memory = NULL;
  size_t offset = 0;
  luagpu_loan *loan;
  API(0, is_cuda() ? luagpu_lend_cuda(L, 1, flags, &pointer, &loan)
                   : luagpu_lend_opencl(L, 1, flags, &memory, &offset, &loan));
  lua_pushlightuserdata(L, is_cuda() ? pointer : (void *)memory);
  lua_pushinteger(L, (lua_Integer)offset);
  lua_pushlightuserdata(L, loan);
  return 3;
}

static void *end_one_loan(void *loan) {
  luagpu_end_loan(loan);
  return NULL;
}

// On another thread.
static int end_loan(lua_State *L) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, end_one_loan, lua_touserdata(L, 1)) == 0 &&
        pthread_join(thread, NULL) == 0);
  return 0;
}

// (memory, loan, the first 16 bytes that it must still hold after lua_close)
static int end_loan_late(lua_State *L) {
  done.late_memory = lua_touserdata(L, 1);
  done.late_loan = lua_touserdata(L, 2);
  memcpy(done.late_bytes, lua_tostring(L, 3), sizeof done.late_bytes);
  return 0;
}

const luaL_Reg api_functions[] = {{"push", push},
                                  {"read", read_array},
                                  {"describe", describe},
                                  {"sync", synchronize},
                                  {"sync_on_full_stack", sync_on_full_stack},
                                  {"null_outputs", null_outputs},
                                  {"adopt", adopt},
                                  {"borrow_queue", borrow_queue},
                                  {"wrap", wrap},
                                  {"releases", releases},
                                  {"lend", lend},
                                  {"end_loan", end_loan},
                                  {"end_loan_late", end_loan_late},
                                  {NULL, NULL}};
