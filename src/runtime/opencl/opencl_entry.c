// The limits and arguments of a hand-written OpenCL kernel.
#include "runtime/opencl/opencl_hand_written.h"

// Every device takes this much as a `constant` argument, and some no more.
enum { CONSTANT_BYTES = 64 << 10 };

cl_int opencl_entry_limits(const OpenclDevice *device, cl_kernel kernel, EntryLimits *limits) {
  size_t max_threads = 1, required[3] = {0};
  cl_ulong own_shared = 0, all_shared = 0;
  cl_uint alignment_bits = 0;
#define ASK_KERNEL(what, answer) \
  opencl.clGetKernelWorkGroupInfo(kernel, device->id, what, sizeof(answer), &(answer), NULL)
#define ASK_DEVICE(what, answer) opencl.clGetDeviceInfo(device->id, what, sizeof(answer), &(answer), NULL)
  cl_int code = ASK_KERNEL(CL_KERNEL_WORK_GROUP_SIZE, max_threads);
  code = code ? code : ASK_KERNEL(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, required);
  code = code ? code : ASK_KERNEL(CL_KERNEL_LOCAL_MEM_SIZE, own_shared);
  code = code ? code : ASK_DEVICE(CL_DEVICE_LOCAL_MEM_SIZE, all_shared);
  code = code ? code : ASK_DEVICE(CL_DEVICE_MEM_BASE_ADDR_ALIGN, alignment_bits);
  *limits = (EntryLimits){(unsigned)max_threads,
                          {(unsigned)required[0], (unsigned)required[1], (unsigned)required[2]},
                          all_shared > own_shared ? all_shared - own_shared : 0,
                          alignment_bits >= 8 ? alignment_bits / 8 : 1};
  return code;
}

// The pool cuts buffers from larger allocations, and these kernels take no offsets.
static cl_mem window_of(const KernelArgument *argument, Windows *windows, cl_int *code) {
  if (argument->bytes == 0) {
    return NULL;
  }
  if (argument->bits == 0 && argument->bytes > CONSTANT_BYTES) {
    return argument->memory.object;
  }
  cl_buffer_region region = {argument->bits, argument->bytes};
  cl_mem whole = argument->memory.object;
  cl_mem window = opencl.clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, code);
  // The host's memory may be a sub-buffer itself, and those do not nest.
  size_t origin = 0;
  if (*code == CL_INVALID_MEM_OBJECT &&
      opencl.clGetMemObjectInfo(whole, CL_MEM_OFFSET, sizeof origin, &origin, NULL) == CL_SUCCESS &&
      opencl.clGetMemObjectInfo(whole, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, NULL) ==
          CL_SUCCESS) {
    region.origin += origin;
    window = opencl.clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, code);
  }
  if (*code == CL_SUCCESS) {
    windows->items[windows->count++] = window;
  }
  return window;
}

cl_int opencl_set_entry_arguments(cl_kernel kernel, const KernelArgument *arguments, int count,
                                  Windows *windows) {
  cl_int code = CL_SUCCESS;
  for (int i = 0; i < count && code == CL_SUCCESS; i++) {
    if (arguments[i].size > 0) {
      code = opencl.clSetKernelArg(kernel, (cl_uint)i, arguments[i].size, arguments[i].data);
    } else {
      cl_mem window = window_of(&arguments[i], windows, &code);
      code = code ? code : opencl.clSetKernelArg(kernel, (cl_uint)i, sizeof(cl_mem), &window);
    }
  }
  return code;
}
