// The OpenCL back end, over OpenCL 1.2.
#include "runtime/opencl_hand_written.h"
#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

enum {
  // A queue takes any number of commands, and the memory for them, however far behind the device is.
  MAX_QUEUED_COMMANDS = 8192,
  // PoCL compiles a kernel again for grids of this width or more.
  WIDE_GRID = 65535,
};

struct Connection {
  const OpenclDevice *device;
  cl_context context;
  Message *error;
};

struct Stream {
  Connection *connection;
  cl_command_queue queue;
  int queued;     // commands since the last wait
  cl_mem scratch; // NULL until its first timed event
  Event *watcher; // takes the event of the next command
};

struct Event {
  cl_event handle;
  cl_profiling_info moment;
};

struct Kernel {
  cl_program program;        // NULL for a kernel of a module
  cl_kernel handle;          // NULL for a module
  size_t last_threads[2][3]; // of its last launch on a narrow grid, and on a wide one
};

// Errors

static const char *error_name(cl_int code) {
#define NAME(code) \
  case code:       \
    return #code
  switch (code) {
    NAME(CL_DEVICE_NOT_AVAILABLE);
    NAME(CL_COMPILER_NOT_AVAILABLE);
    NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    NAME(CL_OUT_OF_RESOURCES);
    NAME(CL_OUT_OF_HOST_MEMORY);
    NAME(CL_BUILD_PROGRAM_FAILURE);
    NAME(CL_INVALID_VALUE);
    NAME(CL_INVALID_COMMAND_QUEUE);
    NAME(CL_INVALID_BINARY);
    NAME(CL_INVALID_BUILD_OPTIONS);
    NAME(CL_INVALID_KERNEL_NAME);
    NAME(CL_INVALID_ARG_INDEX);
    NAME(CL_INVALID_ARG_SIZE);
    NAME(CL_INVALID_KERNEL_ARGS);
    NAME(CL_INVALID_WORK_GROUP_SIZE);
    NAME(CL_INVALID_WORK_ITEM_SIZE);
    NAME(CL_INVALID_BUFFER_SIZE);
    NAME(CL_INVALID_GLOBAL_WORK_SIZE);
  default:
    return "OpenCL error";
  }
#undef NAME
}

static Status check(const Connection *connection, const char *function, cl_int code) {
  if (code == CL_SUCCESS) {
    return STATUS_OK;
  }
  return FAIL(connection->error,
              code == CL_MEM_OBJECT_ALLOCATION_FAILURE ? STATUS_NO_DEVICE_MEMORY : STATUS_FAILED,
              "%s failed: %s (%d)", function, error_name(code), code);
}

// Contexts

static Status connect_device(int number, Message *error, Connection **result) {
  Connection *connection = malloc(sizeof *connection);
  if (!connection) {
    return fail_for_host_memory(error);
  }
  const OpenclDevice *device = &opencl_devices[number];
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform,
                                              0};
  cl_int code;
  system_save_signal_handlers();
  *connection =
      (Connection){device, opencl.clCreateContext(properties, 1, &device->id, NULL, NULL, &code), error};
  system_restore_signal_handlers();
  Status status = check(connection, "clCreateContext", code);
  if (status != STATUS_OK) {
    free(connection);
    return status;
  }
  *result = connection;
  return STATUS_OK;
}

static void disconnect(Connection *connection) {
  opencl.clReleaseContext(connection->context);
  free(connection);
}

// Streams

static Status add_stream(Connection *connection, cl_command_queue_properties properties, Stream **stream) {
  cl_int code;
  cl_command_queue queue =
      opencl.clCreateCommandQueue(connection->context, connection->device->id, properties, &code);
  if (code != CL_SUCCESS) {
    return check(connection, "clCreateCommandQueue", code);
  }
  *stream = malloc(sizeof **stream);
  if (!*stream) {
    opencl.clReleaseCommandQueue(queue);
    return fail_for_host_memory(connection->error);
  }
  **stream = (Stream){connection, queue, 0};
  return STATUS_OK;
}

static Status stream_new(Connection *connection, Stream **stream) {
  return add_stream(connection, 0, stream);
}

static Status timed_stream_new(Connection *connection, Stream **stream) {
  return add_stream(connection, CL_QUEUE_PROFILING_ENABLE, stream);
}

static void stream_free(Stream *stream) {
  opencl.clFinish(stream->queue);
  if (stream->scratch) {
    opencl.clReleaseMemObject(stream->scratch);
  }
  opencl.clReleaseCommandQueue(stream->queue);
  free(stream);
}

static Status stream_wait(Stream *stream) {
  stream->queued = 0;
  return check(stream->connection, "clFinish", opencl.clFinish(stream->queue));
}

static Status check_queued(Stream *stream, const char *function, cl_int code) {
  if (code == CL_SUCCESS && ++stream->queued >= MAX_QUEUED_COMMANDS) {
    return stream_wait(stream);
  }
  return check(stream->connection, function, code);
}

// Queues a command that waits for no event, and gives a Status.
#define ENQUEUE(stream, function, ...)                                \
  check_queued(stream, #function,                                     \
               opencl.function((stream)->queue, __VA_ARGS__, 0, NULL, \
                               (stream)->watcher ? &(stream)->watcher->handle : NULL))

// Memory

static Status upload(Stream *stream, Location target, const void *source, size_t bytes) {
  return ENQUEUE(stream, clEnqueueWriteBuffer, target.memory.object, CL_TRUE, target.offset, bytes, source);
}

static Status pinned_upload(Stream *stream, Location target, const void *source, size_t bytes) {
  return ENQUEUE(stream, clEnqueueWriteBuffer, target.memory.object, CL_FALSE, target.offset, bytes, source);
}

static Status download(Stream *stream, void *target, Location source, size_t bytes) {
  return ENQUEUE(stream, clEnqueueReadBuffer, source.memory.object, CL_FALSE, source.offset, bytes, target);
}

static Status copy(Stream *stream, Location target, Location source, size_t bytes) {
  return ENQUEUE(stream, clEnqueueCopyBuffer, source.memory.object, target.memory.object, source.offset,
                 target.offset, bytes);
}

static Status zero(Stream *stream, Location target, size_t bytes) {
  const cl_uchar pattern = 0;
  return ENQUEUE(stream, clEnqueueFillBuffer, target.memory.object, &pattern, sizeof pattern, target.offset,
                 bytes);
}

static void memory_free(Connection *connection, Memory memory) {
  (void)connection;
  opencl.clReleaseMemObject(memory.object);
}

static Status memory_new(Stream *stream, size_t bytes, Memory *memory) {
  Connection *connection = stream->connection;
  cl_int code;
  memory->object = opencl.clCreateBuffer(connection->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
  Status status = check(connection, "clCreateBuffer", code);
  if (status != STATUS_OK) {
    return code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY ? STATUS_NO_DEVICE_MEMORY : status;
  }
  // A GPU's driver allocates at the first use. Exhaustion must show now, while the pool can answer it.
  if (connection->device->is_gpu) {
    status = zero(stream, (Location){*memory, 0}, sizeof(cl_uint));
    if (status != STATUS_OK) {
      memory_free(connection, *memory);
    }
  }
  return status;
}

static Status pinned_new(Stream *stream, size_t bytes, Pinned *pinned) {
  Connection *connection = stream->connection;
  cl_int code;
  cl_mem object = opencl.clCreateBuffer(connection->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes,
                                        NULL, &code);
  if (code != CL_SUCCESS) {
    return check(connection, "clCreateBuffer", code);
  }
  char *host = opencl.clEnqueueMapBuffer(stream->queue, object, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                         0, NULL, NULL, &code);
  if (code != CL_SUCCESS) {
    opencl.clReleaseMemObject(object);
    return check(connection, "clEnqueueMapBuffer", code);
  }
  *pinned = (Pinned){host, {.object = object}};
  return STATUS_OK;
}

static void pinned_free(Stream *stream, Pinned pinned) {
  ENQUEUE(stream, clEnqueueUnmapMemObject, pinned.memory.object, pinned.bytes);
  stream_wait(stream);
  opencl.clReleaseMemObject(pinned.memory.object);
}

// Events

// Not every driver gives a marker a time, so this is the least command that must have one.
static Status record_time(Stream *stream, Event *event) {
  Connection *connection = stream->connection;
  cl_int code = CL_SUCCESS;
  if (!stream->scratch) {
    stream->scratch =
        opencl.clCreateBuffer(connection->context, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL, &code);
  }
  if (code != CL_SUCCESS) {
    return check(connection, "clCreateBuffer", code);
  }
  stream->watcher = event;
  Status status = zero(stream, (Location){{.object = stream->scratch}, 0}, sizeof(cl_uint));
  stream->watcher = NULL;
  return status;
}

static void clear_event(Event *event) {
  if (event->handle) {
    opencl.clReleaseEvent(event->handle);
  }
  *event = (Event){NULL, CL_PROFILING_COMMAND_END};
}

static Status event_record(Stream *stream, Moment moment, Event **result) {
  Connection *connection = stream->connection;
  const Event *watcher = stream->watcher;
  stream->watcher = NULL;
  Event *event = *result = *result ? *result : calloc(1, sizeof *event);
  if (!event) {
    return fail_for_host_memory(connection->error);
  }
  clear_event(event);
  Status status = STATUS_OK;
  switch (moment) {
  case MOMENT_COMMAND_START:
    event->moment = CL_PROFILING_COMMAND_START;
    stream->watcher = event;
    return STATUS_OK;
  case MOMENT_COMMAND_END:
    event->handle = watcher->handle;
    return event->handle ? check(connection, "clRetainEvent", opencl.clRetainEvent(event->handle))
                         : STATUS_OK;
  case MOMENT_NOW:
    status = record_time(stream, event);
    break;
  case MOMENT_UNTIMED:
    status = check_queued(stream, "clEnqueueMarkerWithWaitList",
                          opencl.clEnqueueMarkerWithWaitList(stream->queue, 0, NULL, &event->handle));
  }
  // Another queue may wait only for what has been flushed.
  return status == STATUS_OK ? check(connection, "clFlush", opencl.clFlush(stream->queue)) : status;
}

static void event_free(Connection *connection, Event *event) {
  (void)connection;
  clear_event(event);
  free(event);
}

static Status event_wait(Connection *connection, Event *event) {
  return check(connection, "clWaitForEvents", opencl.clWaitForEvents(1, &event->handle));
}

static Status event_poll(Connection *connection, Event *event, bool *is_reached) {
  cl_int state = CL_QUEUED; // negative if the command failed
  cl_int code =
      opencl.clGetEventInfo(event->handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
  *is_reached = state == CL_COMPLETE;
  return check(connection, "clGetEventInfo", state < 0 ? state : code);
}

static cl_int read_time(const Event *event, cl_ulong *nanoseconds) {
  return opencl.clGetEventProfilingInfo(event->handle, event->moment, sizeof *nanoseconds, nanoseconds, NULL);
}

static Status event_seconds(Connection *connection, Event *earlier, Event *later, double *seconds) {
  cl_ulong start = 0, end = 0;
  cl_int code = read_time(earlier, &start);
  code = code == CL_SUCCESS ? read_time(later, &end) : code;
  *seconds = (double)(int64_t)(end - start) / 1e9;
  return check(connection, "clGetEventProfilingInfo", code);
}

static Status stream_follow(Stream *stream, Event *event) {
  return check_queued(stream, "clEnqueueBarrierWithWaitList",
                      opencl.clEnqueueBarrierWithWaitList(stream->queue, 1, &event->handle, NULL));
}

// Kernels

static Status fail_build(const Connection *connection, cl_program program, cl_int code) {
  cl_device_id device = connection->device->id;
  size_t size = 0;
  opencl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = calloc(size + 1, 1);
  if (!log) {
    return fail_for_host_memory(connection->error);
  }
  opencl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  message_set(connection->error, "the OpenCL build failed (%s):\n%s", error_name(code), log);
  free(log);
  return STATUS_FAILED;
}

static Status build_program(const Connection *connection, cl_program program, const char *options) {
  system_save_signal_handlers();
  cl_int code = opencl.clBuildProgram(program, 1, &connection->device->id, options, NULL, NULL);
  system_restore_signal_handlers();
  return code == CL_SUCCESS ? STATUS_OK : fail_build(connection, program, code);
}

static Status find_kernel(const Connection *connection, cl_program program, const char *name,
                          cl_kernel *handle) {
  cl_int code;
  *handle = opencl.clCreateKernel(program, name, &code);
  return check(connection, "clCreateKernel", code);
}

// Takes over `program`. With no name it makes a module.
static Status kernel_new(const Connection *connection, cl_program program, const char *name,
                         Kernel **result) {
  Kernel *kernel = calloc(1, sizeof *kernel);
  Status status = kernel ? build_program(connection, program, connection->device->build_options)
                         : fail_for_host_memory(connection->error);
  status = status == STATUS_OK && name ? find_kernel(connection, program, name, &kernel->handle) : status;
  if (status != STATUS_OK) {
    opencl.clReleaseProgram(program);
    free(kernel);
    return status;
  }
  kernel->program = program;
  *result = kernel;
  return STATUS_OK;
}

static Status kernel_build(Connection *connection, const char *text, size_t length, Kernel **kernel) {
  cl_int code;
  cl_program program = opencl.clCreateProgramWithSource(connection->context, 1, &text, &length, &code);
  return code == CL_SUCCESS ? kernel_new(connection, program, KERNEL_NAME, kernel)
                            : check(connection, "clCreateProgramWithSource", code);
}

static Status load_binary(Connection *connection, const void *binary, size_t size, const char *name,
                          Kernel **kernel) {
  const unsigned char *bytes = binary;
  cl_int code;
  cl_program program = opencl.clCreateProgramWithBinary(connection->context, 1, &connection->device->id,
                                                        &size, &bytes, NULL, &code);
  return code == CL_SUCCESS ? kernel_new(connection, program, name, kernel)
                            : check(connection, "clCreateProgramWithBinary", code);
}

static Status kernel_load(Connection *connection, const void *binary, size_t size, Kernel **kernel) {
  return load_binary(connection, binary, size, KERNEL_NAME, kernel);
}

static void *kernel_take_binary(Kernel *kernel, size_t *size) {
  void *binary = NULL;
  system_save_signal_handlers(); // PoCL compiles here too
  if (opencl.clGetProgramInfo(kernel->program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL) ==
          CL_SUCCESS &&
      *size > 0) {
    binary = malloc(*size);
  }
  if (binary && opencl.clGetProgramInfo(kernel->program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) !=
                    CL_SUCCESS) {
    free(binary);
    binary = NULL;
  }
  system_restore_signal_handlers();
  return binary;
}

static void kernel_free(Connection *connection, Kernel *kernel) {
  (void)connection;
  if (kernel->handle) {
    opencl.clReleaseKernel(kernel->handle);
  }
  if (kernel->program) {
    opencl.clReleaseProgram(kernel->program);
  }
  free(kernel);
}

static Status module_compile(Connection *connection, const char *text, Compiled *compiled) {
  cl_int code;
  cl_program program = opencl.clCreateProgramWithSource(connection->context, 1, &text, NULL, &code);
  if (code != CL_SUCCESS) {
    return check(connection, "clCreateProgramWithSource", code);
  }
  char options[256];
  snprintf(options, sizeof options, "%s -cl-kernel-arg-info", connection->device->build_options);
  Status status = build_program(connection, program, options);
  if (status == STATUS_OK) {
    FILE *signatures = open_memstream(&compiled->signatures, &compiled->length);
    code = signatures
               ? opencl_write_signatures(connection->context, connection->device, program, text, signatures)
               : code;
    status =
        close_text(signatures, check(connection, "reading the kernels' parameters", code), connection->error);
  }
  if (status == STATUS_OK && compiled->length > 0 &&
      !(compiled->binary = kernel_take_binary(&(Kernel){program}, &compiled->size))) {
    status = FAIL(connection->error, STATUS_FAILED, "the OpenCL driver gave no binary for the program");
  }
  opencl.clReleaseProgram(program);
  return status;
}

static Status module_load(Connection *connection, const void *binary, size_t size, Kernel **module) {
  return load_binary(connection, binary, size, NULL, module);
}

static Status module_kernel(Connection *connection, Kernel *module, const char *symbol, Kernel **result,
                            EntryLimits *limits) {
  Kernel *kernel = calloc(1, sizeof *kernel);
  Status status = kernel ? find_kernel(connection, module->program, symbol, &kernel->handle)
                         : fail_for_host_memory(connection->error);
  if (status != STATUS_OK) {
    free(kernel);
    return status;
  }
  *limits = opencl_entry_limits(connection->device, kernel->handle);
  *result = kernel;
  return STATUS_OK;
}

static cl_int set_arguments(cl_kernel kernel, const KernelArgument *arguments, int count) {
  cl_int code = CL_SUCCESS;
  cl_uint position = 0;
  for (int i = 0; i < count && code == CL_SUCCESS; i++) {
    const KernelArgument *argument = &arguments[i];
    if (argument->size == 0) {
      code = opencl.clSetKernelArg(kernel, position++, sizeof(cl_mem), &argument->memory.object);
    }
    if (code == CL_SUCCESS) {
      code = opencl.clSetKernelArg(kernel, position++, argument->size ? argument->size : sizeof(cl_ulong),
                                   &argument->bits);
    }
  }
  return code;
}

static Status launch(Stream *stream, Kernel *kernel, const Geometry *geometry,
                     const KernelArgument *arguments, int count) {
  Connection *connection = stream->connection;
  size_t threads[3];
  size_t grid[3];
  bool wide = false;
  for (int axis = 0; axis < 3; axis++) {
    threads[axis] = geometry->threads[axis];
    if (__builtin_mul_overflow(geometry->groups[axis], threads[axis], &grid[axis])) {
      return FAIL(connection->error, STATUS_FAILED, "a launch has too many threads");
    }
    wide = wide || grid[axis] >= WIDE_GRID;
  }
  Windows windows;
  windows.count = 0;
  Status status =
      check(connection, "clSetKernelArg",
            kernel->program ? set_arguments(kernel->handle, arguments, count)
                            : opencl_set_entry_arguments(kernel->handle, arguments, count, &windows));
  if (status == STATUS_OK) {
    status = ENQUEUE(stream, clEnqueueNDRangeKernel, kernel->handle, 3, NULL, grid, threads);
  }
  while (windows.count > 0) {
    opencl.clReleaseMemObject(windows.items[--windows.count]);
  }
  if (status != STATUS_OK) {
    return status;
  }
  // PoCL compiles for each new shape of launch on its own threads, and a process that exits meanwhile
  // crashes. Waiting here also puts that code in the binary.
  if (!connection->device->is_gpu && memcmp(kernel->last_threads[wide], threads, sizeof threads) != 0) {
    memcpy(kernel->last_threads[wide], threads, sizeof threads);
    return stream_wait(stream);
  }
  return check(connection, "clFlush", opencl.clFlush(stream->queue));
}

const Driver opencl_driver = {
    .name = "opencl",
    .title = "OpenCL",
    .load = opencl_load,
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
    .timed_stream_new = timed_stream_new,
    .pinned_upload = pinned_upload,
    .event_record = event_record,
    .event_free = event_free,
    .event_wait = event_wait,
    .event_poll = event_poll,
    .event_seconds = event_seconds,
    .stream_follow = stream_follow,
};
