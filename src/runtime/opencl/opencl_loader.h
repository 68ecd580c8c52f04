// Loading OpenCL, and finding its devices.
#ifndef LUAGPU_OPENCL_LOADER_H
#define LUAGPU_OPENCL_LOADER_H

#include "runtime/driver.h"

#include <CL/cl.h>

#define OPENCL_FUNCTIONS(X)       \
  X(clGetPlatformIDs)             \
  X(clGetPlatformInfo)            \
  X(clGetDeviceIDs)               \
  X(clGetDeviceInfo)              \
  X(clCreateContext)              \
  X(clRetainContext)              \
  X(clReleaseContext)             \
  X(clCreateCommandQueue)         \
  X(clGetCommandQueueInfo)        \
  X(clRetainCommandQueue)         \
  X(clReleaseCommandQueue)        \
  X(clFlush)                      \
  X(clFinish)                     \
  X(clEnqueueMarkerWithWaitList)  \
  X(clEnqueueBarrierWithWaitList) \
  X(clWaitForEvents)              \
  X(clGetEventInfo)               \
  X(clGetEventProfilingInfo)      \
  X(clRetainEvent)                \
  X(clReleaseEvent)               \
  X(clCreateBuffer)               \
  X(clGetMemObjectInfo)           \
  X(clRetainMemObject)            \
  X(clReleaseMemObject)           \
  X(clEnqueueMapBuffer)           \
  X(clEnqueueUnmapMemObject)      \
  X(clEnqueueWriteBuffer)         \
  X(clEnqueueReadBuffer)          \
  X(clEnqueueCopyBuffer)          \
  X(clEnqueueFillBuffer)          \
  X(clCreateProgramWithSource)    \
  X(clCreateProgramWithBinary)    \
  X(clBuildProgram)               \
  X(clGetProgramBuildInfo)        \
  X(clGetProgramInfo)             \
  X(clReleaseProgram)             \
  X(clCreateKernel)               \
  X(clCreateKernelsInProgram)     \
  X(clGetKernelInfo)              \
  X(clGetKernelArgInfo)           \
  X(clGetKernelWorkGroupInfo)     \
  X(clCreateSubBuffer)            \
  X(clReleaseKernel)              \
  X(clSetKernelArg)               \
  X(clEnqueueNDRangeKernel)

#define OPENCL_DECLARE(name) __typeof__(name) *(name);
typedef struct {
  OPENCL_FUNCTIONS(OPENCL_DECLARE)
} OpenclApi;

typedef struct {
  cl_platform_id platform;
  cl_device_id id;
  bool is_gpu;
  const char *build_options;
} OpenclDevice;

// Both are filled by opencl_load, and never change afterwards.
extern OpenclApi opencl;
extern OpenclDevice opencl_devices[MAX_DEVICES];

const Inventory *opencl_load(void);

#endif
