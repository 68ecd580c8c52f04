// The host's CUDA context, stream and memory. None of them can be retained, so they must outlast their use.
#include "runtime/cuda/cuda_driver.h"
#include "runtime/interop/interop_driver.h"
#include "runtime/system.h"

#include <stdlib.h>

typedef struct {
  CUDA_INTEROP_FUNCTIONS(CUDA_DECLARE)
} CudaInteropApi;

#define SYMBOL(name, suffix, ...) {#name suffix, offsetof(CudaInteropApi, name)},
static const LibrarySymbol symbols[] = {CUDA_INTEROP_FUNCTIONS(SYMBOL){NULL, 0}};

// CU_STREAM_PER_THREAD
enum { PER_THREAD_STREAM = 2 };

static CudaInteropApi api;
static const char *missing;

static void bind_once(void) {
  void *library = library_open(CUDA_DRIVER_FILE);
  missing = library ? library_bind(library, symbols, &api) : symbols[0].name;
}

static Status bind(Message *error) {
  static Once once = ONCE_INITIALIZER;
  once_run(&once, bind_once);
  return missing ? FAIL(error, STATUS_FAILED, CUDA_DRIVER_FILE " has no %s; update NVIDIA's driver", missing)
                 : STATUS_OK;
}

static Status refuse(Message *error, const char *what, CudaResult result) {
  return FAIL(error, STATUS_FAILED, "%s: %s (%s)", what, cuda_error_text(cuda.cuGetErrorString, result),
              cuda_error_text(cuda.cuGetErrorName, result));
}

static Status identify(HostQueue *host, Message *error, int *number) {
  Status status = bind(error);
  if (status != STATUS_OK) {
    return status;
  }
  if ((uintptr_t)host->queue == PER_THREAD_STREAM) {
    return FAIL(
        error, STATUS_FAILED,
        "the per-thread default stream cannot be adopted, since a Lua state may change threads: create a "
        "stream");
  }
  CudaContext context = host->context, owner = NULL, popped;
  if (!context && (cuda.cuCtxGetCurrent(&context) != 0 || !context)) {
    return FAIL(error, STATUS_FAILED,
                "no CUDA context was given, and none is current: call cudaSetDevice first");
  }
  CudaResult result = cuda.cuCtxPushCurrent(context);
  if (result != 0) {
    return refuse(error, "the CUDA context cannot be used", result);
  }
  CudaDevice device = 0;
  result = api.cuCtxGetDevice(&device);
  result = result ? result : api.cuStreamGetCtx(host->queue, &owner);
  cuda.cuCtxPopCurrent(&popped);
  if (result != 0) {
    return refuse(error, "the CUDA context and stream cannot be used", result);
  }
  if (owner != context) {
    return FAIL(error, STATUS_FAILED, "the stream belongs to another context");
  }
  host->context = context;
  for (*number = 0; *number < cuda_load()->count; ++*number) {
    if (cuda_gpus[*number].handle == device) {
      return STATUS_OK;
    }
  }
  return FAIL(error, STATUS_FAILED, "the context's device is not among gpu.devices()");
}

static Status connect_in(int number, void *context, Message *error, Connection **connection) {
  Status status = cuda_connect_in(number, context, error, connection);
  if (status == STATUS_OK) {
    (*connection)->is_hosts = true;
  }
  return status;
}

static Status stream_adopt(Connection *connection, void *queue, Stream **stream) {
  *stream = malloc(sizeof **stream);
  if (!*stream) {
    return fail_for_host_memory(connection->error);
  }
  **stream = (Stream){.connection = connection, .handle = queue, .is_hosts = true};
  return STATUS_OK;
}

static void *context_of(const Connection *connection) {
  return connection->context;
}

// The host's next call would overtake a launch that the relay still has.
static void *stream_expose(Stream *stream) {
  Connection *connection = stream->connection;
  cuda_prepare_release(connection);
  relay_free(connection->relay);
  connection->relay = NULL;
  connection->has_sought_relay = true;
  return stream->handle;
}

static Status locate(HostMemory memory, size_t bytes, Message *error, Whereabouts *whereabouts) {
  (void)bytes;
  Status status = bind(error);
  if (status != STATUS_OK) {
    return status;
  }
  CudaResult result =
      api.cuPointerGetAttribute(&whereabouts->number, CUDA_POINTER_ORDINAL, (uintptr_t)memory.handle);
  return result == 0 ? STATUS_OK : refuse(error, "the pointer is not to memory that CUDA knows", result);
}

// A kernel that met a bad address would kill the context.
static CudaResult probe(CudaAddress address, bool *is_usable) {
  CudaAddress seen = 0;
  CudaResult result = api.cuPointerGetAttribute(&seen, CUDA_POINTER_ON_DEVICE, address);
  *is_usable &= result == 0 && seen == address;
  return result == CUDA_INVALID_VALUE ? 0 : result;
}

static CudaResult check_ends(CudaAddress first, size_t bytes, bool waits, bool *is_usable) {
  CudaResult result = probe(first, is_usable);
  result = result ? result : probe(first + bytes - 1, is_usable);
  return result == 0 && waits && *is_usable ? api.cuCtxSynchronize() : result;
}

static Status admit(Connection *connection, HostMemory memory, size_t bytes, bool waits) {
  CudaAddress first = (uintptr_t)memory.handle + memory.offset;
  bool is_usable = true;
  Status status = IN_TURN(connection, "checking the pointer", check_ends(first, bytes, waits, &is_usable));
  if (status == STATUS_OK && !is_usable) {
    return FAIL(
        connection->error, STATUS_FAILED,
        "the %zu bytes at 0x%llx are not all memory that the device's context can use: check the shape, and "
        "adopt the context that owns them",
        bytes, first);
  }
  return status;
}

static void free_memory(void *context, Memory memory) {
  CudaContext popped;
  if (cuda.cuCtxPushCurrent(context) == 0) {
    cuda.cuMemFree(memory.address);
    cuda.cuCtxPopCurrent(&popped);
  }
}

const InteropDriver cuda_interop = {
    .has_addresses = true,
    .identify = identify,
    .connect = connect_in,
    .stream_adopt = stream_adopt,
    .context_of = context_of,
    .stream_expose = stream_expose,
    .locate = locate,
    .admit = admit,
    .free_memory = free_memory,
};
