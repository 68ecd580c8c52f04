// The OpenCL back end, over OpenCL 1.2: contexts, streams, memory and events.
#include "runtime/opencl/opencl_driver.h"
#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

enum {
  // A queue takes any number of commands, and the memory for them, however far behind the device is.
  MAX_QUEUED_COMMANDS = 8192,
};

// Errors

const char *opencl_error_name(cl_int code) {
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
    NAME(CL_INVALID_MEM_OBJECT);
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
    NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    NAME(CL_MAP_FAILURE);
    NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    NAME(CL_INVALID_DEVICE);
    NAME(CL_INVALID_CONTEXT);
    NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    NAME(CL_INVALID_ARG_VALUE);
    NAME(CL_INVALID_EVENT);
    NAME(CL_INVALID_OPERATION);
  default:
    return "OpenCL error";
  }
#undef NAME
}

Status opencl_check(const Connection *connection, const char *function, cl_int code) {
  if (code == CL_SUCCESS) {
    return STATUS_OK;
  }
  // NVIDIA's driver blames the host when the card has no room for a kernel's private memory.
  bool lacks_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                      (code == CL_OUT_OF_HOST_MEMORY && strcmp(function, "clEnqueueNDRangeKernel") == 0);
  return FAIL(connection->error, lacks_memory ? STATUS_NO_DEVICE_MEMORY : STATUS_FAILED, "%s failed: %s (%d)",
              function, opencl_error_name(code), code);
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
  Status status = opencl_check(connection, "clCreateContext", code);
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
    return opencl_check(connection, "clCreateCommandQueue", code);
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

Status opencl_stream_wait(Stream *stream) {
  stream->queued = 0;
  return opencl_check(stream->connection, "clFinish", opencl.clFinish(stream->queue));
}

Status opencl_check_queued(Stream *stream, const char *function, cl_int code) {
  if (code == CL_SUCCESS && ++stream->queued >= MAX_QUEUED_COMMANDS) {
    return opencl_stream_wait(stream);
  }
  return opencl_check(stream->connection, function, code);
}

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
  Status status = opencl_check(connection, "clCreateBuffer", code);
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
    return opencl_check(connection, "clCreateBuffer", code);
  }
  char *host = opencl.clEnqueueMapBuffer(stream->queue, object, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                         0, NULL, NULL, &code);
  if (code != CL_SUCCESS) {
    opencl.clReleaseMemObject(object);
    return opencl_check(connection, "clEnqueueMapBuffer", code);
  }
  *pinned = (Pinned){host, {.object = object}};
  return STATUS_OK;
}

static void pinned_free(Stream *stream, Pinned pinned) {
  ENQUEUE(stream, clEnqueueUnmapMemObject, pinned.memory.object, pinned.bytes);
  opencl_stream_wait(stream);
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
    return opencl_check(connection, "clCreateBuffer", code);
  }
  stream->watcher = event;
  Status status = zero(stream, (Location){{.object = stream->scratch}, 0}, sizeof(cl_uint));
  stream->watcher = NULL;
  return status;
}

Status opencl_begin_several(Stream *stream) {
  return stream->watcher ? record_time(stream, stream->watcher) : STATUS_OK;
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
    if (!watcher) { // after opencl_begin_several
      return record_time(stream, event);
    }
    if (watcher->handle) {
      status = opencl_check(connection, "clRetainEvent", opencl.clRetainEvent(watcher->handle));
    }
    event->handle = status == STATUS_OK ? watcher->handle : NULL;
    return status;
  case MOMENT_NOW:
    status = record_time(stream, event);
    break;
  case MOMENT_UNTIMED:
    status = opencl_check_queued(stream, "clEnqueueMarkerWithWaitList",
                                 opencl.clEnqueueMarkerWithWaitList(stream->queue, 0, NULL, &event->handle));
  }
  // Another queue may wait only for what has been flushed.
  return status == STATUS_OK ? opencl_check(connection, "clFlush", opencl.clFlush(stream->queue)) : status;
}

static void event_free(Connection *connection, Event *event) {
  (void)connection;
  clear_event(event);
  free(event);
}

static Status event_wait(Connection *connection, Event *event) {
  return opencl_check(connection, "clWaitForEvents", opencl.clWaitForEvents(1, &event->handle));
}

static Status event_poll(Connection *connection, Event *event, bool *is_reached) {
  cl_int state = CL_QUEUED; // negative if the command failed
  cl_int code =
      opencl.clGetEventInfo(event->handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
  *is_reached = state == CL_COMPLETE;
  return opencl_check(connection, "clGetEventInfo", state < 0 ? state : code);
}

static cl_int read_time(const Event *event, cl_ulong *nanoseconds) {
  return opencl.clGetEventProfilingInfo(event->handle, event->moment, sizeof *nanoseconds, nanoseconds, NULL);
}

static Status event_seconds(Connection *connection, Event *earlier, Event *later, double *seconds) {
  cl_ulong start = 0, end = 0;
  cl_int code = read_time(earlier, &start);
  code = code == CL_SUCCESS ? read_time(later, &end) : code;
  *seconds = (double)(int64_t)(end - start) / 1e9;
  return opencl_check(connection, "clGetEventProfilingInfo", code);
}

static Status stream_follow(Stream *stream, Event *event) {
  return opencl_check_queued(stream, "clEnqueueBarrierWithWaitList",
                             opencl.clEnqueueBarrierWithWaitList(stream->queue, 1, &event->handle, NULL));
}

const Driver opencl_driver = {
    .name = "opencl",
    .title = "OpenCL",
    .interop = &opencl_interop,
    .load = opencl_load,
    .connect = connect_device,
    .disconnect = disconnect,
    .stream_new = stream_new,
    .stream_free = stream_free,
    .wait = opencl_stream_wait,
    .memory_new = memory_new,
    .memory_free = memory_free,
    .pinned_new = pinned_new,
    .pinned_free = pinned_free,
    .upload = upload,
    .download = download,
    .copy = copy,
    .zero = zero,
    .kernel_build = opencl_kernel_build,
    .kernel_load = opencl_kernel_load,
    .kernel_take_binary = opencl_kernel_take_binary,
    .kernel_free = opencl_kernel_free,
    .launch = opencl_launch,
    .module_compile = opencl_module_compile,
    .module_load = opencl_module_load,
    .module_kernel = opencl_module_kernel,
    .timed_stream_new = timed_stream_new,
    .pinned_upload = pinned_upload,
    .event_record = event_record,
    .event_free = event_free,
    .event_wait = event_wait,
    .event_poll = event_poll,
    .event_seconds = event_seconds,
    .stream_follow = stream_follow,
};
