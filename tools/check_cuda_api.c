// Compiles only if our declarations in src/runtime/cuda/ agree with NVIDIA's headers.
#include "runtime/cuda/cublas_api.h"
#include "runtime/cuda/cuda_api.h"
#include "runtime/cuda/cufft_api.h"

#include <cuda.h>
#include <library_types.h>
#include <nvrtc.h>

#define EXPANDED_NAME(name) #name
#define HAS_TYPE(function, type) __builtin_types_compatible_p(__typeof__(&(function)), type)

#define CHECK_CONSTANT(ours, theirs, value) _Static_assert((int)(theirs) == (value), "value of " #theirs);
CUDA_CONSTANTS(CHECK_CONSTANT)

// cuda.h turns a name into its current symbol with a macro.
#define CHECK_CUDA_FUNCTION(name, suffix, ...)                                  \
  _Static_assert(HAS_TYPE(name, CudaResult(*)(__VA_ARGS__)), "type of " #name); \
  _Static_assert(__builtin_strcmp(EXPANDED_NAME(name), #name suffix) == 0, "symbol of " #name);
CUDA_FUNCTIONS(CHECK_CUDA_FUNCTION)
CUDA_INTEROP_FUNCTIONS(CHECK_CUDA_FUNCTION)

#define CHECK_OLDER_FUNCTION(name, suffix, ...) \
  _Static_assert(HAS_TYPE(name, CudaResult(*)(__VA_ARGS__)), "type of " #name);
CUDA_OLDER_FUNCTIONS(CHECK_OLDER_FUNCTION)

#define CHECK_FUNCTION(result, name, ...) \
  _Static_assert(HAS_TYPE(name, result(*)(__VA_ARGS__)), "type of " #name);
NVRTC_FUNCTIONS(CHECK_FUNCTION)

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
CUBLAS_CONSTANTS(CHECK_CONSTANT)
CUBLAS_FUNCTIONS(CHECK_FUNCTION)
#endif

#if __has_include(<cufft.h>)
#include <cufft.h>
CUFFT_CONSTANTS(CHECK_CONSTANT)
CUFFT_FUNCTIONS(CHECK_FUNCTION)
#endif
