// The CUDA back end, over the driver API: contexts, streams, events and memory.
#include "runtime/cuda/cuda_driver.h"

#include <stdlib.h>

// Errors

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
  const char *text = cuda_error_text(cuda.cuGetErrorString, result),
             *name = cuda_error_text(cuda.cuGetErrorName, result);
  if (is_sticky(result)) {
    return FAIL(error, STATUS_FAILED,
                "a kernel has killed the CUDA context: %s (%s). The arrays on this device are lost, and CUDA "
                "cannot be used again until the process is restarted",
                text, name);
  }
  message_set(error, "%s failed: %s (%s)%s", function, text, name, cuda_error_advice(result));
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

// Contexts

// The thread's own context, or its lack of one, comes back with cuda_leave.
bool cuda_enter(Connection *connection) {
  CudaContext current;
  if (cuda.cuCtxGetCurrent(&current) == 0 && current == connection->context) {
    return true;
  }
  connection->pushed = cuda.cuCtxPushCurrent(connection->context) == 0;
  return connection->pushed;
}

bool cuda_catch_up(Connection *connection) {
  return relay_drain(connection->relay) && !connection->has_lost_launches;
}

Status cuda_fail_late(Connection *connection) {
  fail_on(connection, "an earlier cuLaunchKernel", connection->relay_failure);
  return STATUS_FAILED;
}

// Launches that still fail may use what is about to be released, so they can never be made.
void cuda_prepare_release(Connection *connection) {
  connection->burst_length = 0;
  if (!relay_drain(connection->relay)) {
    connection->has_lost_launches = true;
    relay_free(connection->relay);
    connection->relay = NULL;
  }
}

Status cuda_leave(Connection *connection, const char *function, CudaResult result) {
  if (connection->pushed) {
    CudaContext ours;
    cuda.cuCtxPopCurrent(&ours);
    connection->pushed = false;
  }
  return result == 0 ? STATUS_OK : fail_on(connection, function, result);
}

// The primary context is shared with other CUDA code in the process. Like the CUDA runtime, we hold it
// until the process ends: making it again is slow, and so is destroying it at the exit.
static Status connect_device(int number, Message *error, Connection **connection) {
  CudaContext context;
  CudaResult result = cuda.cuDevicePrimaryCtxRetain(&context, cuda_gpus[number].handle);
  if (result != 0) {
    return fail(error, "cuDevicePrimaryCtxRetain", result);
  }
  return cuda_connect_in(number, context, error, connection);
}

Status cuda_connect_in(int number, void *context, Message *error, Connection **connection) {
  *connection = malloc(sizeof **connection);
  if (!*connection) {
    return fail_for_host_memory(error);
  }
  **connection = (Connection){.context = context,
                              .device = cuda_gpus[number].handle,
                              .capability = cuda_gpus[number].capability,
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
  *stream = (Stream){.connection = connection};
  Status status = CALL(connection, cuStreamCreate, &stream->handle, CUDA_NON_BLOCKING_STREAM);
  if (status != STATUS_OK) {
    free(stream);
    return status;
  }
  *result = stream;
  return STATUS_OK;
}

static void stream_free(Stream *stream) {
  if (!stream->is_hosts) {
    RELEASE(stream->connection, cuStreamDestroy, stream->handle);
  }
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
  RELEASE(connection, cuEventDestroy, (CudaEvent)event);
}

static Status event_wait(Connection *connection, Event *event) {
  return CALL(connection, cuEventSynchronize, (CudaEvent)event);
}

static CudaResult query(Event *event, bool *is_reached) {
  CudaResult result = cuda.cuEventQuery((CudaEvent)event);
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
  RELEASE(connection, cuMemFree, memory.address);
}

static Status pinned_new(Stream *stream, size_t bytes, Pinned *pinned) {
  void *host = NULL;
  Status status = CALL(stream->connection, cuMemAllocHost, &host, bytes);
  pinned->bytes = status == STATUS_OK ? host : NULL;
  return status;
}

static void pinned_free(Stream *stream, Pinned pinned) {
  RELEASE(stream->connection, cuMemFreeHost, pinned.bytes);
}

static Status pinned_upload(Stream *stream, Location target, const void *source, size_t bytes) {
  return CALL(stream->connection, cuMemcpyHtoDAsync, address_of(target), source, bytes, stream->handle);
}

// The driver copies pageable memory aside before it returns. Memory that it knows, because the host has
// pinned or registered it, it reads later.
static Status upload(Stream *stream, Location target, const void *source, size_t bytes) {
  unsigned attribute = CUDA_POINTER_MEMORY_TYPE, type = 0;
  void *answer = &type;
  Status status = CALL(stream->connection, cuPointerGetAttributes, 1, &attribute, &answer, (uintptr_t)source);
  status = status == STATUS_OK ? pinned_upload(stream, target, source, bytes) : status;
  return status == STATUS_OK && type != 0 ? stream_wait(stream) : status;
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

const Driver cuda_driver = {
    .name = "cuda",
    .title = "CUDA",
    .interop = &cuda_interop,
    .load = cuda_load,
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
    .kernel_build = cuda_kernel_build,
    .kernel_load = cuda_kernel_load,
    .kernel_take_binary = cuda_kernel_take_binary,
    .kernel_free = cuda_kernel_free,
    .launch = cuda_launch,
    .module_compile = cuda_module_compile,
    .module_load = cuda_module_load,
    .module_kernel = cuda_module_kernel,
    .pinned_upload = pinned_upload,
    .event_record = event_record,
    .event_free = event_free,
    .event_wait = event_wait,
    .event_poll = event_poll,
    .event_seconds = event_seconds,
    .stream_follow = stream_follow,
};
