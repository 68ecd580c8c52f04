// The parts of cuFFT that we use. tools/check_cuda_api.c compares them with NVIDIA's headers.
#ifndef LUAGPU_CUFFT_API_H
#define LUAGPU_CUFFT_API_H

#include "runtime/cuda/cuda_api.h"

typedef unsigned CufftResult; // 0 is success
typedef int CufftHandle;
struct float2;
struct double2;

// X(our name, NVIDIA's name, value)
#define CUFFT_CONSTANTS(X)                      \
  X(CUFFT_OUT_OF_MEMORY, CUFFT_ALLOC_FAILED, 2) \
  X(CUFFT_SINGLE_COMPLEX, CUFFT_C2C, 0x29)      \
  X(CUFFT_DOUBLE_COMPLEX, CUFFT_Z2Z, 0x69)      \
  X(CUFFT_NEGATIVE_EXPONENT, CUFFT_FORWARD, -1)

enum { CUFFT_CONSTANTS(CUDA_DEFINE_CONSTANT) };

// X(result, symbol, parameters)
#define CUFFT_FUNCTIONS(X)                                                                              \
  X(CufftResult, cufftGetProperty, unsigned, int *)                                                     \
  X(CufftResult, cufftCreate, CufftHandle *)                                                            \
  X(CufftResult, cufftDestroy, CufftHandle)                                                             \
  X(CufftResult, cufftSetAutoAllocation, CufftHandle, int)                                              \
  X(CufftResult, cufftMakePlanMany64, CufftHandle, int, long long *, long long *, long long, long long, \
    long long *, long long, long long, unsigned, long long, size_t *)                                   \
  X(CufftResult, cufftSetStream, CufftHandle, CudaStream)                                               \
  X(CufftResult, cufftSetWorkArea, CufftHandle, void *)                                                 \
  X(CufftResult, cufftExecC2C, CufftHandle, struct float2 *, struct float2 *, int)                      \
  X(CufftResult, cufftExecZ2Z, CufftHandle, struct double2 *, struct double2 *, int)

#endif
