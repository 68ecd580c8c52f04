// cuBLAS. A device has one handle, which takes each call's stream and workspace.
#include "runtime/cuda/cublas_api.h"
#include "runtime/cuda/cuda_driver.h"
#include "runtime/gemm.h"
#include "runtime/system.h"

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
  CUBLAS_FUNCTIONS(DECLARE)
} CublasApi;

#define SYMBOL(result, name, ...) {#name, offsetof(CublasApi, name)},
static const LibrarySymbol symbols[] = {CUBLAS_FUNCTIONS(SYMBOL){NULL, 0}};

enum { OLDEST_MAJOR = 11 };

static CublasApi cublas;

static bool load(char *report, size_t capacity) {
  char path[PATH_BYTES];
  void *library = NULL;
  int newest = cuda_driver_major();
  for (int major = newest; major >= OLDEST_MAJOR && !library; major--) {
    char name[32];
    snprintf(name, sizeof name, CUBLAS_FILE, major);
    library = library_open_in_toolkit(name, path);
  }
  if (!library) {
    snprintf(
        report, capacity,
        "not found, so matmul uses Lua kernels; install the CUDA toolkit or its libcublas package, or put "
        "the folder of " CUBLAS_FILE " in " LIBRARY_PATH_VARIABLE,
        newest);
    return false;
  }
  int major, minor;
  if (library_bind(library, symbols, &cublas) || cublas.cublasGetProperty(CUDA_MAJOR_VERSION, &major) ||
      cublas.cublasGetProperty(CUDA_MINOR_VERSION, &minor)) {
    snprintf(report, capacity, "%s is too old, so matmul uses Lua kernels", path);
    return false;
  }
  snprintf(report, capacity, "%d.%d (%s)", major, minor, path);
  return true;
}

// `status` is that of entering the context.
static Status check(Connection *connection, Status status, CublasResult result) {
  if (status != STATUS_OK || result == 0) {
    return status;
  }
  return FAIL(connection->error, result == CUBLAS_OUT_OF_MEMORY ? STATUS_NO_DEVICE_MEMORY : STATUS_FAILED,
              "cuBLAS failed: %s (%u)", cublas.cublasGetStatusString(result), result);
}

static Status open_handle(Connection *connection, void **state) {
  CublasHandle handle = NULL;
  CublasResult result = 0;
  Status status = CALL_LIBRARY(connection, "cuBLAS", result = cublas.cublasCreate_v2(&handle));
  *state = handle;
  return check(connection, status, result);
}

static void close_handle(Connection *connection, void *state) {
  if (connection) {
    CALL_LIBRARY(connection, "cuBLAS", cublas.cublasDestroy_v2(state));
  }
}

const Vendor cublas_vendor = {"cuBLAS", BACKEND_CUDA, load, open_handle, close_handle};

// cuBLAS is column-major, so it is asked for the transpose: right' x left'.
static CublasResult multiply(CublasHandle handle, CudaStream stream, const Location *operands,
                             const Gemm *gemm) {
  CublasResult result = cublas.cublasSetStream_v2(handle, stream);
  // Only the pedantic mode keeps to f32 whatever NVIDIA_TF32_OVERRIDE says.
  if (result == 0) {
    result = cublas.cublasSetMathMode(handle, gemm->is_double ? CUBLAS_USUAL_MODE : CUBLAS_PEDANTIC_MODE);
  }
  // With the handle's own workspace, a result could depend on what other streams are doing.
  if (result == 0) {
    result =
        cublas.cublasSetWorkspace_v2(handle, cuda_pointer(operands[GEMM_WORKSPACE]), gemm->workspace_bytes);
  }
  if (result != 0) {
    return result;
  }
#define GEMM(function, Real)                                                                       \
  cublas.function(handle, CUBLAS_NOT_TRANSPOSED, CUBLAS_NOT_TRANSPOSED, gemm->columns, gemm->rows, \
                  gemm->inner, &(Real){1}, cuda_pointer(operands[GEMM_RIGHT]), gemm->columns,      \
                  cuda_pointer(operands[GEMM_LEFT]), gemm->inner, &(Real){0},                      \
                  cuda_pointer(operands[GEMM_PRODUCT]), gemm->columns)
  return gemm->is_double ? GEMM(cublasDgemm_v2, double) : GEMM(cublasSgemm_v2, float);
#undef GEMM
}

static Status queue_gemm(Stream *stream, void *state, const Location *operands, const void *parameters) {
  CublasResult result = 0;
  Status status = CALL_LIBRARY(stream->connection, "cuBLAS",
                               result = multiply(state, stream->handle, operands, parameters));
  return check(stream->connection, status, result);
}

const VendorRoutine cublas_gemm = {&cublas_vendor, queue_gemm};
