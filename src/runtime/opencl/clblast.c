// CLBlast. It builds its kernels at their first use in each context, and allocates its own scratch memory.
#include "runtime/gemm.h"
#include "runtime/opencl/clblast_api.h"
#include "runtime/opencl/opencl_driver.h"
#include "runtime/system.h"

#define DECLARE(name, ...) ClblastResult (*name)(__VA_ARGS__);
typedef struct {
  CLBLAST_FUNCTIONS(DECLARE)
} ClblastApi;

#define SYMBOL(name, ...) {#name, offsetof(ClblastApi, name)},
static const LibrarySymbol symbols[] = {CLBLAST_FUNCTIONS(SYMBOL){NULL, 0}};

static ClblastApi clblast;

static bool load(char *report, size_t capacity) {
  const char *name = CLBLAST_FILE;
  void *library = library_open(name);
  bool is_loaded = library && !library_bind(library, symbols, &clblast);
  snprintf(report, capacity, is_loaded ? "found (%s)" : "no %s was found, so matmul uses Lua kernels", name);
  return is_loaded;
}

// Its cached programs would keep the context alive.
static void clear_cache(Connection *connection, void *state) {
  (void)state;
  if (connection) {
    clblast.CLBlastClearCache();
  }
}

const Vendor clblast_vendor = {"CLBlast", BACKEND_OPENCL, load, NULL, clear_cache};

static ClblastResult multiply(cl_command_queue queue, const Location *operands, const Gemm *gemm) {
  size_t rows = (size_t)gemm->rows, inner = (size_t)gemm->inner, columns = (size_t)gemm->columns;
#define MATRIX(which, Real, width) operands[which].memory.object, operands[which].offset / sizeof(Real), width
#define GEMM(function, Real)                                                                                \
  clblast.function(CLBLAST_ROW_MAJOR, CLBLAST_NOT_TRANSPOSED, CLBLAST_NOT_TRANSPOSED, rows, columns, inner, \
                   1, MATRIX(GEMM_LEFT, Real, inner), MATRIX(GEMM_RIGHT, Real, columns), 0,                 \
                   MATRIX(GEMM_PRODUCT, Real, columns), &queue, NULL)
  return gemm->is_double ? GEMM(CLBlastDgemm, double) : GEMM(CLBlastSgemm, float);
#undef GEMM
#undef MATRIX
}

static Status queue_gemm(Stream *stream, void *state, const Location *operands, const void *parameters) {
  (void)state;
  Status status = opencl_begin_several(stream);
  if (status != STATUS_OK) {
    return status;
  }
  system_save_signal_handlers();
  ClblastResult result = multiply(stream->queue, operands, parameters);
  system_restore_signal_handlers();
  status = opencl_check_queued(stream, "CLBlast", result);
  // PoCL compiles for each new shape of launch on its own threads, and a process that exits meanwhile
  // crashes.
  if (!stream->connection->device->is_gpu) {
    Status finished = opencl_stream_wait(stream);
    return status == STATUS_OK ? finished : status;
  }
  return status == STATUS_OK ? opencl_check(stream->connection, "clFlush", opencl.clFlush(stream->queue))
                             : status;
}

const VendorRoutine clblast_gemm = {&clblast_vendor, queue_gemm};
