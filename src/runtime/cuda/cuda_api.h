// The parts of the CUDA driver and of NVRTC that we use, so that building needs no toolkit.
// tools/check_cuda_api.c compares them with NVIDIA's headers.
#ifndef LUAGPU_CUDA_API_H
#define LUAGPU_CUDA_API_H

#include <stddef.h>

typedef unsigned CudaResult; // 0 is success
typedef int CudaDevice;
typedef unsigned long long CudaAddress;
typedef struct CUctx_st *CudaContext;
typedef struct CUstream_st *CudaStream;
typedef struct CUevent_st *CudaEvent;
typedef struct CUmod_st *CudaModule;
typedef struct CUfunc_st *CudaFunction;
typedef unsigned NvrtcResult;               // 0 is success
typedef struct _nvrtcProgram *NvrtcProgram; // NOLINT(bugprone-reserved-identifier): NVIDIA's name

// X(our name, NVIDIA's name, value)
#define CUDA_CONSTANTS(X)                                                               \
  X(CUDA_MAJOR_VERSION, MAJOR_VERSION, 0)                                               \
  X(CUDA_MINOR_VERSION, MINOR_VERSION, 1)                                               \
  X(CUDA_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE, 1)                                    \
  X(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2)                                    \
  X(CUDA_STUB, CUDA_ERROR_STUB_LIBRARY, 34)                                             \
  X(CUDA_UNAVAILABLE, CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                                \
  X(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100)                                          \
  X(CUDA_NO_PTX_COMPILER, CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                       \
  X(CUDA_PTX_TOO_NEW, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                          \
  X(CUDA_MISMATCH, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                              \
  X(NVRTC_NO_BUILTINS, NVRTC_ERROR_BUILTIN_OPERATION_FAILURE, 7)                        \
  X(CUDA_INVALID_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, 201)                              \
  X(CUDA_NOT_READY, CUDA_ERROR_NOT_READY, 600)                                          \
  X(CUDA_UNTIMED_EVENT, CU_EVENT_DISABLE_TIMING, 2)                                     \
  X(CUDA_NON_BLOCKING_STREAM, CU_STREAM_NON_BLOCKING, 1)                                \
  X(CUDA_POINTER_ON_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3)                     \
  X(CUDA_POINTER_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                       \
  X(CUDA_MAX_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                     \
  X(CUDA_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                      \
  X(CUDA_SHARED_MEMORY, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)             \
  X(CUDA_MOST_SHARED_MEMORY, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(CUDA_KERNEL_THREADS, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                    \
  X(CUDA_KERNEL_STATIC_SHARED, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                  \
  X(CUDA_KERNEL_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)     \
  X(CUDA_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                 \
  X(CUDA_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)            \
  X(CUDA_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)

#define CUDA_DEFINE_CONSTANT(ours, theirs, value) ours = (value),
enum { CUDA_CONSTANTS(CUDA_DEFINE_CONSTANT) };

// X(name, the suffix of its symbol, parameters). A name without its suffix is exported too, but is an
// older function; and some names here have a _v2 that is a different one.
#define CUDA_FUNCTIONS(X)                                                                                   \
  X(cuInit, "", unsigned)                                                                                   \
  X(cuDriverGetVersion, "", int *)                                                                          \
  X(cuGetErrorName, "", CudaResult, const char **)                                                          \
  X(cuGetErrorString, "", CudaResult, const char **)                                                        \
  X(cuDeviceGetCount, "", int *)                                                                            \
  X(cuDeviceGet, "", CudaDevice *, int)                                                                     \
  X(cuDeviceGetName, "", char *, int, CudaDevice)                                                           \
  X(cuDeviceGetAttribute, "", int *, unsigned, CudaDevice)                                                  \
  X(cuDeviceTotalMem, "_v2", size_t *, CudaDevice)                                                          \
  X(cuDevicePrimaryCtxRetain, "", CudaContext *, CudaDevice)                                                \
  X(cuCtxGetCurrent, "", CudaContext *)                                                                     \
  X(cuCtxSetCurrent, "", CudaContext)                                                                       \
  X(cuCtxPushCurrent, "_v2", CudaContext)                                                                   \
  X(cuCtxPopCurrent, "_v2", CudaContext *)                                                                  \
  X(cuStreamCreate, "", CudaStream *, unsigned)                                                             \
  X(cuStreamDestroy, "_v2", CudaStream)                                                                     \
  X(cuStreamSynchronize, "", CudaStream)                                                                    \
  X(cuStreamWaitEvent, "", CudaStream, CudaEvent, unsigned)                                                 \
  X(cuEventCreate, "", CudaEvent *, unsigned)                                                               \
  X(cuEventDestroy, "_v2", CudaEvent)                                                                       \
  X(cuEventRecord, "", CudaEvent, CudaStream)                                                               \
  X(cuEventQuery, "", CudaEvent)                                                                            \
  X(cuEventSynchronize, "", CudaEvent)                                                                      \
  X(cuMemAlloc, "_v2", CudaAddress *, size_t)                                                               \
  X(cuMemFree, "_v2", CudaAddress)                                                                          \
  X(cuMemAllocHost, "_v2", void **, size_t)                                                                 \
  X(cuMemFreeHost, "", void *)                                                                              \
  X(cuPointerGetAttributes, "", unsigned, unsigned *, void **, CudaAddress)                                 \
  X(cuMemcpyHtoDAsync, "_v2", CudaAddress, const void *, size_t, CudaStream)                                \
  X(cuMemcpyDtoHAsync, "_v2", void *, CudaAddress, size_t, CudaStream)                                      \
  X(cuMemcpyDtoDAsync, "_v2", CudaAddress, CudaAddress, size_t, CudaStream)                                 \
  X(cuMemsetD8Async, "", CudaAddress, unsigned char, size_t, CudaStream)                                    \
  X(cuModuleLoadData, "", CudaModule *, const void *)                                                       \
  X(cuModuleUnload, "", CudaModule)                                                                         \
  X(cuModuleGetFunction, "", CudaFunction *, CudaModule, const char *)                                      \
  X(cuFuncGetAttribute, "", int *, unsigned, CudaFunction)                                                  \
  X(cuFuncSetAttribute, "", CudaFunction, unsigned, int)                                                    \
  X(cuLaunchKernel, "", CudaFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    CudaStream, void **, void **)

// The same, for those whose newest version came too late for the drivers that we support.
#define CUDA_OLDER_FUNCTIONS(X) X(cuEventElapsedTime, "", float *, CudaEvent, CudaEvent)

// The same, for those that only a host's own context and memory need. They are bound when it first gives one.
#define CUDA_INTEROP_FUNCTIONS(X)                  \
  X(cuCtxGetDevice, "", CudaDevice *)              \
  X(cuCtxSynchronize, "", void)                    \
  X(cuStreamGetCtx, "", CudaStream, CudaContext *) \
  X(cuPointerGetAttribute, "", void *, unsigned, CudaAddress)

// X(result, name, parameters)
#define NVRTC_FUNCTIONS(X)                                                                                 \
  X(const char *, nvrtcGetErrorString, NvrtcResult)                                                        \
  X(NvrtcResult, nvrtcVersion, int *, int *)                                                               \
  X(NvrtcResult, nvrtcGetNumSupportedArchs, int *)                                                         \
  X(NvrtcResult, nvrtcGetSupportedArchs, int *)                                                            \
  X(NvrtcResult, nvrtcCreateProgram, NvrtcProgram *, const char *, const char *, int, const char *const *, \
    const char *const *)                                                                                   \
  X(NvrtcResult, nvrtcDestroyProgram, NvrtcProgram *)                                                      \
  X(NvrtcResult, nvrtcCompileProgram, NvrtcProgram, int, const char *const *)                              \
  X(NvrtcResult, nvrtcGetProgramLogSize, NvrtcProgram, size_t *)                                           \
  X(NvrtcResult, nvrtcGetProgramLog, NvrtcProgram, char *)                                                 \
  X(NvrtcResult, nvrtcGetCUBINSize, NvrtcProgram, size_t *)                                                \
  X(NvrtcResult, nvrtcGetCUBIN, NvrtcProgram, char *)                                                      \
  X(NvrtcResult, nvrtcGetPTXSize, NvrtcProgram, size_t *)                                                  \
  X(NvrtcResult, nvrtcGetPTX, NvrtcProgram, char *)

#endif
