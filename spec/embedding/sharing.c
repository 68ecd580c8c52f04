// sharing BACKEND DEVICE_NAME CASES [NAME]: runs each case of a Lua file in a state of its own, and prints a
// line for it. The cases get the C API, and the host's own use of the device, as the table `host`.
#include "../../src/binding/dlpack.h"
#include "platform.h"

#include <pthread.h>
#include <unistd.h>

enum { MOST_WRAPPINGS = 256, MOST_BUFFERS = 64, PATIENCE_SECONDS = 300 };

static const char *const dtypes[] = {"f64", "f32", "i64", "i32",  "i16",  "i8",
                                     "u32", "u16", "u8",  "bool", "none", NULL};

static Platform *platform; // NULL on the `lua` device

// What one case has done.
static struct {
  struct {
    VersionedTensor versioned;
    LegacyTensor legacy;
    int is_taken, releases;
  } wrappings[MOST_WRAPPINGS];
  void *buffers[MOST_BUFFERS];
  int wrapping_count, buffer_count;
  // A loan that is to outlast the state.
  luagpu_loan *late_loan;
  void *late_memory;
  char late_bytes[16];
} done;

static int is_cuda(void) {
  return platform == &cuda_platform;
}

// Makes a call of the API, which must leave `results` values on the stack, or else only a message.
#define API(results, call)                                            \
  do {                                                                \
    int top = lua_gettop(L), status = (call);                         \
    CHECK(lua_gettop(L) == top + (status == LUA_OK ? (results) : 1)); \
    if (status != LUA_OK) {                                           \
      lua_pushnil(L);                                                 \
      lua_insert(L, -2);                                              \
      return 2;                                                       \
    }                                                                 \
  } while (0)

static size_t size_at(lua_State *L, int index) {
  return (size_t)luaL_optinteger(L, index, 0);
}

static luagpu_dtype dtype_at(lua_State *L, int index) {
  return (luagpu_dtype)luaL_checkoption(L, index, NULL, dtypes);
}

static int list_at(lua_State *L, int index, int64_t *items) {
  int count = (int)lua_rawlen(L, index);
  for (int i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, i + 1);
    items[i] = lua_tointeger(L, -1);
  }
  return count;
}

static void set_integer(lua_State *L, const char *name, int64_t value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static void set_list(lua_State *L, const char *name, const int64_t *items, int count) {
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, items[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, name);
}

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

// The API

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

// (["another" | "out-of-order"])
static int adopt(lua_State *L) {
  int which = luaL_checkoption(L, 1, "own", (const char *[]){"own", "another", "out-of-order", NULL});
  void *queue = which ? platform->new_queue(which == 2) : platform->queue;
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

static void count_release(void *releases) {
  ++*(int *)releases;
}

static int new_wrapping(void) {
  CHECK(done.wrapping_count < MOST_WRAPPINGS);
  return done.wrapping_count++;
}

static int take_wrapping(lua_State *L, int number) {
  done.wrappings[number].is_taken = 1;
  lua_pushinteger(L, number);
  return 2;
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

// DLPack

static int64_t field(lua_State *L, const char *name, int64_t otherwise) {
  lua_getfield(L, 1, name);
  return luaL_optinteger(L, -1, otherwise);
}

static void delete_legacy(LegacyTensor *self) {
  count_release(self->manager);
}

static void delete_versioned(VersionedTensor *self) {
  count_release(self->manager);
}

// ({data, offset, device, code, bits, lanes, shape, strides, major, flags}): a legacy tensor unless it has
// `major`.
static int import(lua_State *L) {
  static int64_t shape[2 * LUAGPU_MAX_RANK], strides[2 * LUAGPU_MAX_RANK];
  lua_getfield(L, 1, "data");
  lua_getfield(L, 1, "shape");
  int has_strides = lua_getfield(L, 1, "strides") != LUA_TNIL && list_at(L, 4, strides);
  Tensor tensor = {lua_touserdata(L, 2),
                   (int32_t)field(L, "device", 0),
                   0,
                   list_at(L, 3, shape),
                   (uint8_t)field(L, "code", DLPACK_INT),
                   (uint8_t)field(L, "bits", 32),
                   (uint16_t)field(L, "lanes", 1),
                   shape,
                   has_strides ? strides : NULL,
                   (uint64_t)field(L, "offset", 0)};
  int number = new_wrapping();
  void *count = &done.wrappings[number].releases;
  LegacyTensor *legacy = &done.wrappings[number].legacy;
  VersionedTensor *versioned = &done.wrappings[number].versioned;
  *legacy = (LegacyTensor){tensor, count, delete_legacy};
  *versioned = (VersionedTensor){(uint32_t)field(L, "major", 0), 1,     count, delete_versioned,
                                 (uint64_t)field(L, "flags", 0), tensor};
  API(1, versioned->major ? luagpu_import_dlpack_versioned(L, versioned) : luagpu_import_dlpack(L, legacy));
  return take_wrapping(L, number);
}

// (array, is versioned): a table like that, and the tensor.
static int export(lua_State *L) {
  LegacyTensor *legacy = NULL;
  VersionedTensor *versioned = NULL;
  API(0, lua_toboolean(L, 2) ? luagpu_export_dlpack_versioned(L, 1, 0, &versioned)
                             : luagpu_export_dlpack(L, 1, 0, &legacy));
  const Tensor *tensor = versioned ? &versioned->tensor : &legacy->tensor;
  lua_newtable(L);
  lua_pushlightuserdata(L, tensor->data);
  lua_setfield(L, -2, "data");
  set_integer(L, "offset", (int64_t)tensor->byte_offset);
  set_integer(L, "device", tensor->device_type);
  set_integer(L, "code", tensor->code);
  set_integer(L, "bits", tensor->bits);
  set_integer(L, "lanes", tensor->lanes);
  set_list(L, "shape", tensor->shape, tensor->ndim);
  set_list(L, "strides", tensor->strides, tensor->ndim);
  if (versioned) {
    set_integer(L, "major", versioned->major);
    set_integer(L, "flags", (int64_t)versioned->flags);
  }
  lua_pushlightuserdata(L, versioned ? (void *)versioned : (void *)legacy);
  return 2;
}

// (tensor, is versioned)
static int delete_tensor(lua_State *L) {
  void *tensor = lua_touserdata(L, 1);
  if (lua_toboolean(L, 2)) {
    ((VersionedTensor *)tensor)->deleter(tensor);
  } else {
    ((LegacyTensor *)tensor)->deleter(tensor);
  }
  return 0;
}

// (versioned tensor)
static int import_exported(lua_State *L) {
  API(1, luagpu_import_dlpack_versioned(L, lua_touserdata(L, 1)));
  return 1;
}

// Running the cases

static const luaL_Reg functions[] = {
    {"buffer", new_buffer},
    {"cpu_buffer", new_cpu_buffer},
    {"peek", peek},
    {"poke", poke},
    {"fill", fill},
    {"hold", hold},
    {"push", push},
    {"read", read_array},
    {"describe", describe},
    {"sync", synchronize},
    {"adopt", adopt},
    {"borrow_queue", borrow_queue},
    {"wrap", wrap},
    {"releases", releases},
    {"lend", lend},
    {"end_loan", end_loan},
    {"end_loan_late", end_loan_late},
    {"import", import},
    {"export", export},
    {"delete", delete_tensor},
    {"import_exported", import_exported},
    {NULL, NULL},
};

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
}

// False if there is no such case.
static int run_case(const char *backend, const char *path, int number, const char *only) {
  memset(&done, 0, sizeof done);
  lua_State *L = new_state();
  CHECK(luaL_dofile(L, path) == LUA_OK);
  int exists = lua_rawgeti(L, 1, number) == LUA_TTABLE;
  Platform before = platform ? *platform : (Platform){0};
  if (exists && lua_getfield(L, 2, backend) == LUA_TBOOLEAN && lua_getfield(L, 2, "name") &&
      (!only || strstr(lua_tostring(L, -1), only))) {
    printf("%s: ", lua_tostring(L, -1));
    fflush(stdout);
    lua_getfield(L, 2, "run");
    luaL_newlib(L, functions);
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
