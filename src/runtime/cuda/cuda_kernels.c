// The CUDA back end: kernels, and their launches.
#include "runtime/cuda/cuda_compiler.h"
#include "runtime/cuda/cuda_driver.h"
#include "runtime/cuda/cuda_signatures.h"

#include <stdio.h>
#include <stdlib.h>

// The driver takes longer over a launch than Lua takes to ask for the next. So in a burst, which is this
// many launches close together with no other call among them, a relay thread makes the launches.
enum { BURST_LAUNCHES = 16, MAX_RELAYED_ARGUMENTS = 24 };
static const double BURST_GAP = 30e-6;

struct Kernel {
  CudaModule module; // NULL for a kernel of a module
  CudaFunction function;
  void *binary; // from a build, until it is taken
  size_t size;
  unsigned proven_threads; // the group size at which it has been launched
  // Of a kernel of a module
  const char *symbol;
  int shared_allowance; // the dynamic shared memory that the driver lets it have
};

// Kernels

void cuda_kernel_free(Connection *connection, Kernel *kernel) {
  if (kernel->module) {
    RELEASE(connection, cuModuleUnload, kernel->module);
  }
  free(kernel->binary);
  free(kernel);
}

Status cuda_module_load(Connection *connection, const void *binary, size_t size, Kernel **result) {
  (void)size; // machine code states its own, and PTX ends with a NUL
  Kernel *kernel = calloc(1, sizeof *kernel);
  if (!kernel) {
    return fail_for_host_memory(connection->error);
  }
  Status status = CALL(connection, cuModuleLoadData, &kernel->module, binary);
  if (status != STATUS_OK) {
    free(kernel);
    return status;
  }
  *result = kernel;
  return STATUS_OK;
}

Status cuda_kernel_load(Connection *connection, const void *binary, size_t size, Kernel **result) {
  Kernel *kernel = NULL;
  Status status = cuda_module_load(connection, binary, size, &kernel);
  if (status != STATUS_OK) {
    return status;
  }
  status = CALL(connection, cuModuleGetFunction, &kernel->function, kernel->module, KERNEL_NAME);
  if (status != STATUS_OK) {
    cuda_kernel_free(connection, kernel);
    return status;
  }
  *result = kernel;
  return STATUS_OK;
}

Status cuda_kernel_build(Connection *connection, const char *text, size_t length, Kernel **kernel) {
  void *binary = NULL;
  size_t size = 0;
  Status status = cuda_compile(connection->capability, text, length, connection->error, &binary, &size);
  if (status == STATUS_OK) {
    status = cuda_kernel_load(connection, binary, size, kernel);
  }
  if (status != STATUS_OK) {
    free(binary);
    return status;
  }
  (*kernel)->binary = binary;
  (*kernel)->size = size;
  return STATUS_OK;
}

void *cuda_kernel_take_binary(Kernel *kernel, size_t *size) {
  void *binary = kernel->binary;
  kernel->binary = NULL;
  *size = kernel->size;
  return binary;
}

// Hand-written kernels

Status cuda_module_compile(Connection *connection, const char *text, Compiled *compiled) {
  return cuda_compile_module(connection->capability, text, connection->error, compiled);
}

static CudaResult find_function(Kernel *kernel, CudaModule module, int *max_threads, int *static_shared) {
  CudaResult result = cuda.cuModuleGetFunction(&kernel->function, module, kernel->symbol);
  result = result ? result : cuda.cuFuncGetAttribute(max_threads, CUDA_KERNEL_THREADS, kernel->function);
  return result ? result
                : cuda.cuFuncGetAttribute(static_shared, CUDA_KERNEL_STATIC_SHARED, kernel->function);
}

static Status ask_device(Connection *connection, unsigned attribute, int *value) {
  return CALL(connection, cuDeviceGetAttribute, value, attribute, connection->device);
}

Status cuda_module_kernel(Connection *connection, Kernel *module, const char *symbol, Kernel **result,
                          EntryLimits *limits) {
  Kernel found = {.symbol = symbol};
  int max_threads = 0, static_shared = 0;
  Status status = IN_TURN(connection, "cuModuleGetFunction",
                          find_function(&found, module->module, &max_threads, &static_shared));
  int usual = 0, most = 0;
  status = status == STATUS_OK ? ask_device(connection, CUDA_SHARED_MEMORY, &usual) : status;
  status = status == STATUS_OK ? ask_device(connection, CUDA_MOST_SHARED_MEMORY, &most) : status;
  if (status != STATUS_OK) {
    return status;
  }
  found.shared_allowance = usual - static_shared;
  *limits =
      (EntryLimits){(unsigned)max_threads, {0}, (uint64_t)((most > usual ? most : usual) - static_shared), 1};
  *result = malloc(sizeof found);
  if (!*result) {
    return fail_for_host_memory(connection->error);
  }
  **result = found;
  return STATUS_OK;
}

// Never relayed, since the driver may refuse it.
static Status launch_hand_written(Stream *stream, Kernel *kernel, const Geometry *geometry,
                                  const KernelArgument *arguments, int count) {
  Connection *connection = stream->connection;
  CudaAddress addresses[LAUNCH_MAX_ARGUMENTS];
  void *parameters[LAUNCH_MAX_ARGUMENTS];
  int used = 0, shared = 0;
  for (int i = 0; i < count; i++) {
    if (arguments[i].size == 0) {
      addresses[i] = arguments[i].memory.address + arguments[i].bits;
      parameters[used++] = &addresses[i];
    } else if (arguments[i].data) {
      parameters[used++] = (void *)arguments[i].data;
    } else {
      shared += (int)arguments[i].size;
    }
  }
  if (shared > kernel->shared_allowance) {
    Status status =
        CALL(connection, cuFuncSetAttribute, kernel->function, CUDA_KERNEL_DYNAMIC_SHARED, shared);
    if (status != STATUS_OK) {
      return status;
    }
    kernel->shared_allowance = shared;
  }
  const uint64_t *groups = geometry->groups;
  const unsigned *threads = geometry->threads;
  Status status = CALL(connection, cuLaunchKernel, kernel->function, (unsigned)groups[0], (unsigned)groups[1],
                       (unsigned)groups[2], threads[0], threads[1], threads[2], (unsigned)shared,
                       stream->handle, used ? parameters : NULL, NULL);
  if (status == STATUS_OK) {
    snprintf(connection->last_hand_written, sizeof connection->last_hand_written, "%s", kernel->symbol);
  }
  return status;
}

// Launches

typedef struct {
  Stream *stream;
  CudaFunction function;
  Geometry geometry;
  int count;
} Launch;

typedef struct {
  Launch launch;
  uint64_t values[MAX_RELAYED_ARGUMENTS];
} RelayedLaunch;

static CudaResult launch_now(const Launch *launch, uint64_t *values) {
  const uint64_t *groups = launch->geometry.groups;
  const unsigned *threads = launch->geometry.threads;
  void *parameters[LAUNCH_MAX_ARGUMENTS];
  for (int i = 0; i < launch->count; i++) {
    parameters[i] = &values[i];
  }
  return cuda.cuLaunchKernel(launch->function, (unsigned)groups[0], (unsigned)groups[1], (unsigned)groups[2],
                             threads[0], threads[1], threads[2], 0, launch->stream->handle,
                             launch->count ? parameters : NULL, NULL);
}

// Runs on the relay's thread, which keeps the context.
static bool launch_relayed(void *task) {
  RelayedLaunch *relayed = task;
  Connection *connection = relayed->launch.stream->connection;
  CudaContext current = NULL;
  CudaResult result = cuda.cuCtxGetCurrent(&current);
  result = result || current ? result : cuda.cuCtxSetCurrent(connection->context);
  result = result ? result : launch_now(&relayed->launch, relayed->values);
  if (result != 0) {
    connection->relay_failure = result;
  }
  return result == 0;
}

// Counts a launch, and says whether the relay should make it.
static bool is_in_burst(Connection *connection) {
  double now = runtime_clock();
  bool is_close = now - connection->last_launch < BURST_GAP;
  connection->last_launch = now;
  if (connection->burst_length < BURST_LAUNCHES) {
    connection->burst_length = is_close ? connection->burst_length + 1 : 0;
    return false;
  }
  if (!connection->has_sought_relay) {
    connection->has_sought_relay = true;
    connection->relay = relay_new(launch_relayed, sizeof(RelayedLaunch));
  }
  return connection->relay && (is_close || !relay_is_idle(connection->relay));
}

Status cuda_launch(Stream *stream, Kernel *kernel, const Geometry *geometry, const KernelArgument *arguments,
                   int count) {
  const uint64_t *groups = geometry->groups;
  const unsigned *threads = geometry->threads;
  if (groups[0] > INT32_MAX || groups[1] > UINT16_MAX || groups[2] > UINT16_MAX) {
    return FAIL(stream->connection->error, STATUS_FAILED, "a CUDA launch takes at most %d by %d by %d groups",
                INT32_MAX, UINT16_MAX, UINT16_MAX);
  }
  if (kernel->symbol) {
    return launch_hand_written(stream, kernel, geometry, arguments, count);
  }
  Connection *connection = stream->connection;
  RelayedLaunch relayed = {{stream, kernel->function, *geometry, count}};
  // A launch that might be refused is made at once, so that its own call gets the error.
  unsigned group_size = threads[0] * threads[1] * threads[2];
  bool relays =
      is_in_burst(connection) && count <= MAX_RELAYED_ARGUMENTS && kernel->proven_threads == group_size;
  uint64_t own_values[LAUNCH_MAX_ARGUMENTS], *values = relays ? relayed.values : own_values;
  for (int i = 0; i < count; i++) {
    values[i] = arguments[i].bits + (arguments[i].size ? 0 : arguments[i].memory.address);
  }
  if (relays && relay_add(connection->relay, &relayed)) {
    return STATUS_OK;
  }
  Status status = IN_TURN(connection, "cuLaunchKernel", launch_now(&relayed.launch, values));
  kernel->proven_threads = status == STATUS_OK ? group_size : 0;
  return status;
}
