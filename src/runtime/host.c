// The driver of the `lua` device: host memory, and work that is done at once. It has no kernels, since the
// binding runs this device's functions in the interpreter.
#include "runtime/interop/interop_driver.h"

#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

// Those of a GPU, so that a kernel written for one can be debugged here.
enum { MAX_THREADS = 1024, SHARED_BYTES = 48 << 10, MAX_ARGUMENT_BYTES = 4096 };

// A connection and its streams are all the place for messages.
static Message *error_of(void *connection_or_stream) {
  return connection_or_stream;
}

static Inventory inventory;

static void take_inventory(void) {
  uint64_t memory = system_memory();
  inventory.devices[inventory.count++] =
      (DeviceDescription){.info = {.name = "the Lua interpreter",
                                   .backend = BACKEND_LUA,
                                   .has_fp64 = true,
                                   .memory = memory,
                                   .max_allocation = memory,
                                   .shared_memory = SHARED_BYTES,
                                   .compute_units = 1,
                                   .max_threads = MAX_THREADS,
                                   .max_argument_bytes = MAX_ARGUMENT_BYTES},
                          .rank = RANK_SIMULATOR,
                          .caveat = "it is for debugging, and no faster than a loop in Lua"};
  inventory_report(&inventory, "needs no driver");
}

static const Inventory *load(void) {
  static Once once = ONCE_INITIALIZER;
  once_run(&once, take_inventory);
  return &inventory;
}

static Status open_connection(int number, Message *error, Connection **connection) {
  (void)number;
  *connection = (Connection *)error;
  return STATUS_OK;
}

static void disconnect(Connection *connection) {
  (void)connection;
}

static Status stream_new(Connection *connection, Stream **stream) {
  *stream = (Stream *)connection;
  return STATUS_OK;
}

static void stream_free(Stream *stream) {
  (void)stream;
}

static Status wait_for(Stream *stream) {
  (void)stream;
  return STATUS_OK;
}

static Status memory_new(Stream *stream, size_t bytes, Memory *memory) {
  memory->object = calloc(1, bytes);
  return memory->object ? STATUS_OK : FAIL(error_of(stream), STATUS_NO_DEVICE_MEMORY, "not enough memory");
}

static void memory_free(Connection *connection, Memory memory) {
  (void)connection;
  free(memory.object);
}

static Status pinned_new(Stream *stream, size_t bytes, Pinned *pinned) {
  Status status = memory_new(stream, bytes, &pinned->memory);
  pinned->bytes = pinned->memory.object;
  return status;
}

static void pinned_free(Stream *stream, Pinned pinned) {
  (void)stream;
  free(pinned.bytes);
}

static char *bytes_at(Location location) {
  return (char *)location.memory.object + location.offset;
}

static Status upload(Stream *stream, Location target, const void *source, size_t bytes) {
  memcpy(bytes_at(target), source, bytes);
  return wait_for(stream);
}

static Status download(Stream *stream, void *target, Location source, size_t bytes) {
  memcpy(target, bytes_at(source), bytes);
  return wait_for(stream);
}

static Status copy(Stream *stream, Location target, Location source, size_t bytes) {
  return upload(stream, target, bytes_at(source), bytes);
}

static Status zero(Stream *stream, Location target, size_t bytes) {
  memset(bytes_at(target), 0, bytes);
  return wait_for(stream);
}

static Status refuse_text(Connection *connection, const char *text, size_t length, Kernel **kernel) {
  (void)text;
  (void)length;
  (void)kernel;
  return FAIL(error_of(connection), STATUS_FAILED,
              "the lua device runs only Lua: OpenCL C and CUDA C need a driver, as gpu.info() explains");
}

static void free_alone(void *context, Memory memory) {
  (void)context;
  memory_free(NULL, memory);
}

static const InteropDriver interop = {.has_addresses = true, .free_memory = free_alone};

const Driver host_driver = {
    .name = "lua",
    .title = "Lua",
    .interop = &interop,
    .load = load,
    .connect = open_connection,
    .disconnect = disconnect,
    .stream_new = stream_new,
    .stream_free = stream_free,
    .wait = wait_for,
    .memory_new = memory_new,
    .memory_free = memory_free,
    .pinned_new = pinned_new,
    .pinned_free = pinned_free,
    .upload = upload,
    .download = download,
    .copy = copy,
    .zero = zero,
    .kernel_build = refuse_text,
};
