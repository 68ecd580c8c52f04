// The CUDA back end, over the driver API.
#include "runtime/cuda_api.h"
#include "runtime/cuda_compiler.h"
#include "runtime/cuda_signatures.h"
#include "runtime/driver.h"
#include "runtime/relay.h"
#include "runtime/system.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define DECLARE(name, suffix, ...) CudaResult (*name)(__VA_ARGS__);
typedef struct {
  CUDA_FUNCTIONS(DECLARE)
  CUDA_OLDER_FUNCTIONS(DECLARE)
} CudaApi;

#define SYMBOL(name, suffix, ...) {#name suffix, offsetof(CudaApi, name)},
static const LibrarySymbol symbols[] = {CUDA_FUNCTIONS(SYMBOL) CUDA_OLDER_FUNCTIONS(SYMBOL){NULL, 0}};

enum { MAX_PARAMETER_BYTES = 4096 };

// The driver takes longer over a launch than Lua takes to ask for the next. So in a burst, which is this
// many launches close together with no other call among them, a relay thread makes the launches.
enum { BURST_LAUNCHES = 16, MAX_RELAYED_ARGUMENTS = 24 };
static const double BURST_GAP = 30e-6;

static CudaApi api;
static Inventory inventory;
static struct {
  int version; // 13000 for 13.0
  CudaResult started;
  CudaDevice handles[MAX_DEVICES];
  int capabilities[MAX_DEVICES];
} driver;

struct Connection {
  CudaContext context;
  CudaDevice device;
  int capability;
  char last_hand_written[128]; // the symbol of the last such kernel to be launched
  bool pushed;                 // over another context, for the length of one call
  Message *error;
  Relay *relay; // NULL until the first burst, or for good if there can be none
  bool has_sought_relay;
  CudaResult relay_failure; // lasts, since results that were promised are missing
  int burst_length;
  double last_launch;
};

struct Stream {
  Connection *connection;
  CudaStream handle;
};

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

// Errors

static const char *error_text(CudaResult (*get)(CudaResult, const char **), CudaResult result) {
  const char *text = NULL;
  return get(result, &text) == 0 && text ? text : "unknown";
}

// After these, the driver fails every call until the process ends.
static bool is_sticky(CudaResult result) {
  static const CudaResult sticky[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  for (size_t i = 0; i < sizeof sticky / sizeof *sticky; i++) {
    if (result == sticky[i]) {
      return true;
    }
  }
  return false;
}

static Status fail(Message *error, const char *function, CudaResult result) {
  const char *text = error_text(api.cuGetErrorString, result), *name = error_text(api.cuGetErrorName, result);
  if (is_sticky(result)) {
    return FAIL(error, STATUS_FAILED,
                "a kernel has killed the CUDA context: %s (%s). The arrays on this device are lost, and CUDA "
                "cannot be used again until the process is restarted",
                text, name);
  }
  message_set(error, "%s failed: %s (%s)", function, text, name);
  return result == CUDA_OUT_OF_MEMORY ? STATUS_NO_DEVICE_MEMORY : STATUS_FAILED;
}

static Status fail_on(Connection *connection, const char *function, CudaResult result) {
  Status status = fail(connection->error, function, result);
  if (is_sticky(result) && *connection->last_hand_written) {
    message_set(connection->error,
                "%s. The last hand-written kernel to start was '%s'; to find the line, run the script under "
                "compute-sanitizer",
                message_text(connection->error), connection->last_hand_written);
  }
  return status;
}

// Loading

static int attribute(CudaDevice device, unsigned which) {
  int value = 0;
  api.cuDeviceGetAttribute(&value, which, device);
  return value;
}

static bool describe_device(int number) {
  DeviceDescription *description = &inventory.devices[number];
  DeviceInfo *info = &description->info;
  CudaDevice device;
  size_t memory;
  if (api.cuDeviceGet(&device, number) || api.cuDeviceTotalMem(&memory, device) ||
      api.cuDeviceGetName(info->name, sizeof info->name - 1, device)) {
    return false;
  }
  info->backend = BACKEND_CUDA;
  info->is_gpu = info->has_fp64 = info->is_nvidia = true;
  info->memory = info->max_allocation = memory;
  info->shared_memory = (uint64_t)attribute(device, CUDA_SHARED_MEMORY);
  info->compute_units = attribute(device, CUDA_MULTIPROCESSORS);
  info->max_threads = attribute(device, CUDA_MAX_THREADS);
  info->max_argument_bytes = MAX_PARAMETER_BYTES;

  int capability = attribute(device, CUDA_CAPABILITY_MAJOR) * 10 + attribute(device, CUDA_CAPABILITY_MINOR);
  driver.handles[number] = device;
  driver.capabilities[number] = capability;
  description->caveat = cuda_compiler_obstacle(capability);
  description->rank = description->caveat ? RANK_ONLY_BY_ID : RANK_GPU;
  char compiler[256];
  cuda_compiler_identify(capability, compiler, sizeof compiler);
  snprintf(description->identity, sizeof description->identity, "CUDA %d\n%s", driver.version, compiler);
  return true;
}

static void load_compiler(void) {
  cuda_compiler_load(driver.version / 1000);
}

static void start_driver(void) {
  driver.started = api.cuInit(0);
}

static void load_once(void) {
  void *library = library_open("libcuda.so.1");
  if (!library) {
    inventory_report(&inventory, "no driver (%s); it needs an NVIDIA GPU and NVIDIA's driver",
                     library_error());
    return;
  }
  const char *missing = library_bind(library, symbols, &api);
  if (missing || api.cuDriverGetVersion(&driver.version) != 0) {
    inventory_report(&inventory, "libcuda.so.1 has no working %s; update NVIDIA's driver",
                     missing ? missing : "cuDriverGetVersion");
    return;
  }
  system_watch_forks();
  // NVRTC takes 12 ms to load, and even a cache hit needs its version. The driver takes longer to start.
  system_run_together(load_compiler, start_driver);
  inventory_report(&inventory, "driver %d.%d; ", driver.version / 1000, driver.version % 1000 / 10);
  int count = 0;
  CudaResult result = driver.started ? driver.started : api.cuDeviceGetCount(&count);
  if (result != 0) {
    inventory_report(&inventory, "it did not start: %s (error %u)", error_text(api.cuGetErrorString, result),
                     result);
    return;
  }
  inventory_report(&inventory, "%s", cuda_compiler_report());
  while (inventory.count < count && inventory.count < MAX_DEVICES && describe_device(inventory.count)) {
    inventory.count++;
  }
}

static const Inventory *load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_once);
  return &inventory;
}

// Contexts

// A thread with no context keeps ours, which makes its later calls cheap. Any other is put back.
static bool enter(Connection *connection) {
  CudaContext current;
  if (api.cuCtxGetCurrent(&current) != 0) {
    return false;
  }
  if (current == connection->context) {
    return true;
  }
  if (!current) {
    return api.cuCtxSetCurrent(connection->context) == 0;
  }
  connection->pushed = api.cuCtxPushCurrent(connection->context) == 0;
  return connection->pushed;
}

static Status leave(Connection *connection, const char *function, CudaResult result) {
  if (connection->pushed) {
    CudaContext ours;
    api.cuCtxPopCurrent(&ours);
    connection->pushed = false;
  }
  return result == 0 ? STATUS_OK : fail_on(connection, function, result);
}

// Makes a call in the connection's context, after the launches that the relay still has.
#define IN_TURN(connection, name, call)                                                              \
  (relay_drain((connection)->relay), leave(connection, name,                                         \
                                           (connection)->relay_failure ? (connection)->relay_failure \
                                           : enter(connection)         ? (call)                      \
                                                                       : CUDA_INVALID_CONTEXT))

// Calls the driver, which ends a burst, and gives a Status.
#define CALL(connection, function, ...) \
  ((connection)->burst_length = 0, IN_TURN(connection, #function, api.function(__VA_ARGS__)))

// The primary context is shared with other CUDA code in the process. Like the CUDA runtime, we hold it
// until the process ends: it may be left current on any thread, and destroying it slows the exit.
static Status connect_device(int number, Message *error, Connection **connection) {
  CudaContext context;
  CudaResult result = api.cuDevicePrimaryCtxRetain(&context, driver.handles[number]);
  if (result != 0) {
    return fail(error, "cuDevicePrimaryCtxRetain", result);
  }
  *connection = malloc(sizeof **connection);
  if (!*connection) {
    return fail_for_host_memory(error);
  }
  **connection = (Connection){.context = context,
                              .device = driver.handles[number],
                              .capability = driver.capabilities[number],
                              .error = error};
  return STATUS_OK;
}

static void disconnect(Connection *connection) {
  relay_free(connection->relay);
  free(connection);
}

// Streams

static Status stream_new(Connection *connection, Stream **result) {
  Stream *stream = malloc(sizeof *stream);
  if (!stream) {
    return fail_for_host_memory(connection->error);
  }
  stream->connection = connection;
  Status status = CALL(connection, cuStreamCreate, &stream->handle, CUDA_NON_BLOCKING_STREAM);
  if (status != STATUS_OK) {
    free(stream);
    return status;
  }
  *result = stream;
  return STATUS_OK;
}

static void stream_free(Stream *stream) {
  CALL(stream->connection, cuStreamDestroy, stream->handle);
  free(stream);
}

static Status stream_wait(Stream *stream) {
  return CALL(stream->connection, cuStreamSynchronize, stream->handle);
}

// Events: an Event is the driver's own handle.

static Status event_record(Stream *stream, Moment moment, Event **event) {
  Connection *connection = stream->connection;
  if (!*event) {
    CudaEvent handle = NULL;
    Status status =
        CALL(connection, cuEventCreate, &handle, moment == MOMENT_UNTIMED ? CUDA_UNTIMED_EVENT : 0);
    if (status != STATUS_OK) {
      return status;
    }
    *event = (Event *)handle;
  }
  return CALL(connection, cuEventRecord, (CudaEvent)*event, stream->handle);
}

static void event_free(Connection *connection, Event *event) {
  CALL(connection, cuEventDestroy, (CudaEvent)event);
}

static Status event_wait(Connection *connection, Event *event) {
  return CALL(connection, cuEventSynchronize, (CudaEvent)event);
}

static CudaResult query(Event *event, bool *is_reached) {
  CudaResult result = api.cuEventQuery((CudaEvent)event);
  *is_reached = result == 0;
  return result == CUDA_NOT_READY ? 0 : result;
}

static Status event_poll(Connection *connection, Event *event, bool *is_reached) {
  *is_reached = false;
  return IN_TURN(connection, "cuEventQuery", query(event, is_reached));
}

static Status event_seconds(Connection *connection, Event *earlier, Event *later, double *seconds) {
  float milliseconds = 0;
  Status status = CALL(connection, cuEventElapsedTime, &milliseconds, (CudaEvent)earlier, (CudaEvent)later);
  *seconds = milliseconds / 1e3;
  return status;
}

static Status stream_follow(Stream *stream, Event *event) {
  return CALL(stream->connection, cuStreamWaitEvent, stream->handle, (CudaEvent)event, 0);
}

// Memory

static CudaAddress address_of(Location location) {
  return location.memory.address + location.offset;
}

static Status memory_new(Stream *stream, size_t bytes, Memory *memory) {
  CudaAddress address = 0;
  Status status = CALL(stream->connection, cuMemAlloc, &address, bytes);
  memory->address = address;
  return status;
}

static void memory_free(Connection *connection, Memory memory) {
  CALL(connection, cuMemFree, memory.address);
}

static Status pinned_new(Stream *stream, size_t bytes, Pinned *pinned) {
  void *host = NULL;
  Status status = CALL(stream->connection, cuMemAllocHost, &host, bytes);
  pinned->bytes = status == STATUS_OK ? host : NULL;
  return status;
}

static void pinned_free(Stream *stream, Pinned pinned) {
  CALL(stream->connection, cuMemFreeHost, pinned.bytes);
}

// The driver copies pageable memory aside before it returns, and reads pinned memory later.
static Status upload(Stream *stream, Location target, const void *source, size_t bytes) {
  return CALL(stream->connection, cuMemcpyHtoDAsync, address_of(target), source, bytes, stream->handle);
}

static Status download(Stream *stream, void *target, Location source, size_t bytes) {
  return CALL(stream->connection, cuMemcpyDtoHAsync, target, address_of(source), bytes, stream->handle);
}

static Status copy(Stream *stream, Location target, Location source, size_t bytes) {
  return CALL(stream->connection, cuMemcpyDtoDAsync, address_of(target), address_of(source), bytes,
              stream->handle);
}

static Status zero(Stream *stream, Location target, size_t bytes) {
  return CALL(stream->connection, cuMemsetD8Async, address_of(target), 0, bytes, stream->handle);
}

// Kernels

static void kernel_free(Connection *connection, Kernel *kernel) {
  if (kernel->module) {
    CALL(connection, cuModuleUnload, kernel->module);
  }
  free(kernel->binary);
  free(kernel);
}

static Status module_load(Connection *connection, const void *binary, size_t size, Kernel **result) {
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

static Status kernel_load(Connection *connection, const void *binary, size_t size, Kernel **result) {
  Kernel *kernel = NULL;
  Status status = module_load(connection, binary, size, &kernel);
  if (status != STATUS_OK) {
    return status;
  }
  status = CALL(connection, cuModuleGetFunction, &kernel->function, kernel->module, KERNEL_NAME);
  if (status != STATUS_OK) {
    kernel_free(connection, kernel);
    return status;
  }
  *result = kernel;
  return STATUS_OK;
}

static Status kernel_build(Connection *connection, const char *text, size_t length, Kernel **kernel) {
  void *binary = NULL;
  size_t size = 0;
  Status status = cuda_compile(connection->capability, text, length, connection->error, &binary, &size);
  if (status == STATUS_OK) {
    status = kernel_load(connection, binary, size, kernel);
  }
  if (status != STATUS_OK) {
    free(binary);
    return status;
  }
  (*kernel)->binary = binary;
  (*kernel)->size = size;
  return STATUS_OK;
}

static void *kernel_take_binary(Kernel *kernel, size_t *size) {
  void *binary = kernel->binary;
  kernel->binary = NULL;
  *size = kernel->size;
  return binary;
}

// Hand-written kernels

static Status module_compile(Connection *connection, const char *text, Compiled *compiled) {
  return cuda_compile_module(connection->capability, text, connection->error, compiled);
}

static CudaResult find_function(Kernel *kernel, CudaModule module, int *max_threads, int *static_shared) {
  CudaResult result = api.cuModuleGetFunction(&kernel->function, module, kernel->symbol);
  result = result ? result : api.cuFuncGetAttribute(max_threads, CUDA_KERNEL_THREADS, kernel->function);
  return result ? result : api.cuFuncGetAttribute(static_shared, CUDA_KERNEL_STATIC_SHARED, kernel->function);
}

static Status module_kernel(Connection *connection, Kernel *module, const char *symbol, Kernel **result,
                            EntryLimits *limits) {
  Kernel found = {.symbol = symbol};
  int max_threads = 0, static_shared = 0;
  Status status = IN_TURN(connection, "cuModuleGetFunction",
                          find_function(&found, module->module, &max_threads, &static_shared));
  if (status != STATUS_OK) {
    return status;
  }
  int usual = attribute(connection->device, CUDA_SHARED_MEMORY),
      most = attribute(connection->device, CUDA_MOST_SHARED_MEMORY);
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
  return api.cuLaunchKernel(launch->function, (unsigned)groups[0], (unsigned)groups[1], (unsigned)groups[2],
                            threads[0], threads[1], threads[2], 0, launch->stream->handle,
                            launch->count ? parameters : NULL, NULL);
}

// Runs on the relay's thread, where no other context is ever current.
static void launch_relayed(void *task) {
  RelayedLaunch *relayed = task;
  Connection *connection = relayed->launch.stream->connection;
  if (connection->relay_failure == 0) {
    CudaResult result =
        enter(connection) ? launch_now(&relayed->launch, relayed->values) : CUDA_INVALID_CONTEXT;
    if (result != 0) {
      connection->relay_failure = result;
    }
  }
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

static Status launch(Stream *stream, Kernel *kernel, const Geometry *geometry,
                     const KernelArgument *arguments, int count) {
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
  if (relays) {
    relay_add(connection->relay, &relayed);
    return STATUS_OK;
  }
  Status status = IN_TURN(connection, "cuLaunchKernel", launch_now(&relayed.launch, values));
  kernel->proven_threads = status == STATUS_OK ? group_size : 0;
  return status;
}

const Driver cuda_driver = {
    .name = "cuda",
    .title = "CUDA",
    .load = load,
    .connect = connect_device,
    .disconnect = disconnect,
    .stream_new = stream_new,
    .stream_free = stream_free,
    .wait = stream_wait,
    .memory_new = memory_new,
    .memory_free = memory_free,
    .pinned_new = pinned_new,
    .pinned_free = pinned_free,
    .upload = upload,
    .download = download,
    .copy = copy,
    .zero = zero,
    .kernel_build = kernel_build,
    .kernel_load = kernel_load,
    .kernel_take_binary = kernel_take_binary,
    .kernel_free = kernel_free,
    .launch = launch,
    .module_compile = module_compile,
    .module_load = module_load,
    .module_kernel = module_kernel,
    .event_record = event_record,
    .event_free = event_free,
    .event_wait = event_wait,
    .event_poll = event_poll,
    .event_seconds = event_seconds,
    .stream_follow = stream_follow,
};
