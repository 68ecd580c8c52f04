// The parts of cuBLAS that we use. tools/check_cuda_api.c compares them with NVIDIA's headers.
#ifndef LUAGPU_CUBLAS_API_H
#define LUAGPU_CUBLAS_API_H

#include "runtime/cuda/cuda_api.h"

typedef unsigned CublasResult; // 0 is success
typedef struct cublasContext *CublasHandle;

// X(our name, NVIDIA's name, value)
#define CUBLAS_CONSTANTS(X)                              \
  X(CUBLAS_OUT_OF_MEMORY, CUBLAS_STATUS_ALLOC_FAILED, 3) \
  X(CUBLAS_NOT_TRANSPOSED, CUBLAS_OP_N, 0)               \
  X(CUBLAS_USUAL_MODE, CUBLAS_DEFAULT_MATH, 0)           \
  X(CUBLAS_PEDANTIC_MODE, CUBLAS_PEDANTIC_MATH, 2)

enum { CUBLAS_CONSTANTS(CUDA_DEFINE_CONSTANT) };

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define CUBLAS_GEMM_PARAMETERS(Real)                                                                   \
  CublasHandle, unsigned, unsigned, int, int, int, const Real *, const Real *, int, const Real *, int, \
      const Real *, Real *, int
// NOLINTEND(bugprone-macro-parentheses)

// X(result, symbol, parameters)
#define CUBLAS_FUNCTIONS(X)                                            \
  X(const char *, cublasGetStatusString, CublasResult)                 \
  X(CublasResult, cublasGetProperty, unsigned, int *)                  \
  X(CublasResult, cublasCreate_v2, CublasHandle *)                     \
  X(CublasResult, cublasDestroy_v2, CublasHandle)                      \
  X(CublasResult, cublasSetMathMode, CublasHandle, unsigned)           \
  X(CublasResult, cublasSetStream_v2, CublasHandle, CudaStream)        \
  X(CublasResult, cublasSetWorkspace_v2, CublasHandle, void *, size_t) \
  X(CublasResult, cublasSgemm_v2, CUBLAS_GEMM_PARAMETERS(float))       \
  X(CublasResult, cublasDgemm_v2, CUBLAS_GEMM_PARAMETERS(double))

#endif
