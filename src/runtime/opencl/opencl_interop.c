// The host's OpenCL objects. Each is retained, so the host may release its own at any time.
#include "runtime/interop/interop_driver.h"
#include "runtime/opencl/opencl_driver.h"

#include <stdlib.h>

#define ASK(function, object, what, answer) opencl.function(object, what, sizeof(answer), &(answer), NULL)

static Status identify(HostQueue *host, Message *error, int *number) {
  if (!host->queue) {
    return FAIL(error, STATUS_FAILED, "the cl_command_queue is NULL");
  }
  cl_context context = NULL;
  cl_device_id device = NULL;
  cl_command_queue_properties properties = 0;
  cl_int code = ASK(clGetCommandQueueInfo, host->queue, CL_QUEUE_CONTEXT, context);
  code = code ? code : ASK(clGetCommandQueueInfo, host->queue, CL_QUEUE_DEVICE, device);
  code = code ? code : ASK(clGetCommandQueueInfo, host->queue, CL_QUEUE_PROPERTIES, properties);
  if (code != CL_SUCCESS) {
    return opencl_check(&(Connection){.error = error}, "clGetCommandQueueInfo", code);
  }
  if (host->context && host->context != context) {
    return FAIL(error, STATUS_FAILED, "the queue belongs to another context");
  }
  if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
    return FAIL(error, STATUS_FAILED, "the queue is out-of-order, and an in-order one is needed");
  }
  host->context = context;
  for (*number = 0; *number < opencl_load()->count; ++*number) {
    if (opencl_devices[*number].id == device) {
      return STATUS_OK;
    }
  }
  return FAIL(error, STATUS_FAILED,
              "the queue's device is not among gpu.devices(); sub-devices are not supported");
}

static Status connect_in(int number, void *context, Message *error, Connection **result) {
  Connection *connection = malloc(sizeof *connection);
  if (!connection) {
    return fail_for_host_memory(error);
  }
  *connection = (Connection){.device = &opencl_devices[number], .context = context, .error = error};
  Status status = opencl_check(connection, "clRetainContext", opencl.clRetainContext(context));
  if (status != STATUS_OK) {
    free(connection);
    return status;
  }
  *result = connection;
  return STATUS_OK;
}

static Status stream_adopt(Connection *connection, void *queue, Stream **result) {
  Stream *stream = malloc(sizeof *stream);
  if (!stream) {
    return fail_for_host_memory(connection->error);
  }
  Status status = opencl_check(connection, "clRetainCommandQueue", opencl.clRetainCommandQueue(queue));
  if (status != STATUS_OK) {
    free(stream);
    return status;
  }
  *stream = (Stream){.connection = connection, .queue = queue};
  *result = stream;
  return STATUS_OK;
}

static void *context_of(const Connection *connection) {
  return connection->context;
}

static void *stream_expose(Stream *stream) {
  return stream->queue;
}

static Status locate(HostMemory memory, size_t bytes, Message *error, Whereabouts *whereabouts) {
  cl_mem_object_type type = 0;
  cl_mem_flags flags = 0;
  cl_context context = NULL;
  size_t size = 0;
  void *backing = NULL;
  cl_int code = ASK(clGetMemObjectInfo, memory.handle, CL_MEM_TYPE, type);
  code = code ? code : ASK(clGetMemObjectInfo, memory.handle, CL_MEM_FLAGS, flags);
  code = code ? code : ASK(clGetMemObjectInfo, memory.handle, CL_MEM_CONTEXT, context);
  code = code ? code : ASK(clGetMemObjectInfo, memory.handle, CL_MEM_SIZE, size);
  code = code ? code : ASK(clGetMemObjectInfo, memory.handle, CL_MEM_HOST_PTR, backing);
  if (code != CL_SUCCESS) {
    return opencl_check(&(Connection){.error = error}, "clGetMemObjectInfo", code);
  }
  if (type != CL_MEM_OBJECT_BUFFER) {
    return FAIL(error, STATUS_FAILED, "the cl_mem is not a buffer");
  }
  if (flags & CL_MEM_WRITE_ONLY) {
    return FAIL(error, STATUS_FAILED, "the cl_mem is CL_MEM_WRITE_ONLY, and kernels must be able to read it");
  }
  if (memory.offset > size || bytes > size - memory.offset) {
    return FAIL(error, STATUS_FAILED, "%zu bytes at offset %zu are outside a cl_mem of %zu", bytes,
                memory.offset, size);
  }
  // A CPU's kernels use it where it lies.
  if (flags & CL_MEM_USE_HOST_PTR && (uintptr_t)backing % WRAPPED_ALIGNMENT != 0) {
    return FAIL(error, STATUS_FAILED, "the host pointer of the cl_mem is not aligned to %d bytes",
                WRAPPED_ALIGNMENT);
  }
  *whereabouts = (Whereabouts){.context = context, .is_read_only = flags & CL_MEM_READ_ONLY};
  return STATUS_OK;
}

// OpenCL has no way to wait for queues that we do not know.
static Status admit(Connection *connection, HostMemory memory, size_t bytes, bool waits) {
  (void)bytes;
  (void)waits;
  return opencl_check(connection, "clRetainMemObject", opencl.clRetainMemObject(memory.handle));
}

static void free_memory(void *context, Memory memory) {
  (void)context;
  opencl.clReleaseMemObject(memory.object);
}

const InteropDriver opencl_interop = {
    .identify = identify,
    .connect = connect_in,
    .stream_adopt = stream_adopt,
    .context_of = context_of,
    .stream_expose = stream_expose,
    .locate = locate,
    .admit = admit,
    .admit_retains = true,
    .free_memory = free_memory,
};
