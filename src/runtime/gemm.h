// The product of two row-major matrices, by a vendor's library.
#ifndef LUAGPU_GEMM_H
#define LUAGPU_GEMM_H

#include "runtime/vendor.h"

// The operands. Only cuBLAS has the last, which is aligned to 256 bytes.
enum { GEMM_LEFT, GEMM_RIGHT, GEMM_PRODUCT, GEMM_WORKSPACE };

// No count is 0.
typedef struct {
  int rows, inner, columns;
  bool is_double;
  size_t workspace_bytes;
} Gemm;

extern const VendorRoutine cublas_gemm, clblast_gemm;

#endif
