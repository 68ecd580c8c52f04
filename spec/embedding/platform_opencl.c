#include "platform.h"

#include <CL/cl.h>

enum { MOST = 16, SUB_BUFFER_ORIGIN = 4096 };

#define SELF opencl_platform

static cl_device_id device;
static cl_event gate;

static void *new_queue(int is_out_of_order) {
  cl_command_queue queue = clCreateCommandQueue(
      SELF.context, device, is_out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
  CHECK(queue);
  return queue;
}

static void free_queue(void *queue) {
  CHECK(clReleaseCommandQueue(queue) == CL_SUCCESS);
}

// The context has all the devices of the platform, as many hosts' do.
static void open_device(const char *name) {
  cl_platform_id platforms[MOST];
  cl_uint platform_count = 0;
  CHECK(clGetPlatformIDs(MOST, platforms, &platform_count) == CL_SUCCESS);
  for (cl_uint p = 0; p < platform_count && !device; p++) {
    cl_device_id devices[MOST];
    cl_uint count = 0;
    clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count);
    for (cl_uint d = 0; d < count; d++) {
      char own[256] = "";
      clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof own, own, NULL);
      device = strcmp(own, name) == 0 ? devices[d] : device;
    }
    SELF.context = device ? clCreateContext(NULL, count, devices, NULL, NULL, NULL) : NULL;
  }
  CHECK(SELF.context);
  SELF.queue = new_queue(0);
}

static void *allocate(size_t bytes, const char *kind) {
  static _Alignas(16) char backing[1024];
  kind = kind ? kind : "";
  int is_part = strcmp(kind, "sub-buffer") == 0, is_misaligned = strcmp(kind, "misaligned") == 0;
  cl_mem_flags flags = strcmp(kind, "read-only") == 0    ? CL_MEM_READ_ONLY
                       : strcmp(kind, "write-only") == 0 ? CL_MEM_WRITE_ONLY
                       : is_misaligned                   ? CL_MEM_USE_HOST_PTR
                                                         : CL_MEM_READ_WRITE;
  cl_mem memory = clCreateBuffer(SELF.context, flags, bytes + (is_part ? SUB_BUFFER_ORIGIN : 0),
                                 is_misaligned ? backing + 4 : NULL, NULL);
  CHECK(memory);
  if (is_part) {
    cl_mem whole = memory;
    memory = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                               &(cl_buffer_region){SUB_BUFFER_ORIGIN, bytes}, NULL);
    CHECK(memory && clReleaseMemObject(whole) == CL_SUCCESS);
  }
  return memory;
}

static void free_memory(void *memory) {
  CHECK(clReleaseMemObject(memory) == CL_SUCCESS);
}

static void read_memory(void *memory, size_t offset, size_t bytes, void *target) {
  CHECK(clEnqueueReadBuffer(SELF.queue, memory, CL_TRUE, offset, bytes, target, 0, NULL, NULL) == CL_SUCCESS);
}

static void write_memory(void *memory, size_t offset, size_t bytes, const void *source) {
  CHECK(clEnqueueWriteBuffer(SELF.queue, memory, CL_TRUE, offset, bytes, source, 0, NULL, NULL) ==
        CL_SUCCESS);
}

static void fill(void *memory, size_t offset, size_t count, int32_t value) {
  CHECK(clEnqueueFillBuffer(SELF.queue, memory, &value, sizeof value, offset, count * sizeof value, 0, NULL,
                            NULL) == CL_SUCCESS);
}

static void hold(void) {
  gate = clCreateUserEvent(SELF.context, NULL);
  CHECK(gate && clEnqueueBarrierWithWaitList(SELF.queue, 1, &gate, NULL) == CL_SUCCESS);
}

static void resume(void) {
  if (gate) {
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) == CL_SUCCESS && clReleaseEvent(gate) == CL_SUCCESS);
    gate = NULL;
  }
}

static int is_undisturbed(void) {
  return 1;
}

Platform opencl_platform = {.open = open_device,
                            .new_queue = new_queue,
                            .free_queue = free_queue,
                            .allocate = allocate,
                            .free = free_memory,
                            .read = read_memory,
                            .write = write_memory,
                            .fill = fill,
                            .hold = hold,
                            .resume = resume,
                            .is_undisturbed = is_undisturbed};
