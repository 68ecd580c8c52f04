// cuFFT. A device keeps its latest plans, and each takes a call's stream and work area.
#include "runtime/cuda/cuda_driver.h"
#include "runtime/cuda/cufft_api.h"
#include "runtime/device.h"
#include "runtime/fourier.h"
#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
  CUFFT_FUNCTIONS(DECLARE)
} CufftApi;

#define SYMBOL(result, name, ...) {#name, offsetof(CufftApi, name)},
static const LibrarySymbol symbols[] = {CUFFT_FUNCTIONS(SYMBOL){NULL, 0}};

// A plan holds tables outside our pool, which at worst grow with its work area.
enum { MAX_PLANS = 16, MAX_KEPT_WORK_BYTES = 1 << 30 };
enum { OLDEST_MAJOR = 10 };

static CufftApi cufft;

typedef struct {
  Fourier fourier;
  CufftHandle handle;
  size_t work_bytes;
} Plan;

// The latest used is first.
typedef struct {
  Plan items[MAX_PLANS];
  int count;
} Plans;

static bool load(char *report, size_t capacity) {
  char path[PATH_BYTES], name[32];
  void *library = NULL;
  // Its major version is one less than its toolkit's.
  int newest = cuda_driver_major() - 1;
  for (int major = newest; major >= OLDEST_MAJOR && !library; major--) {
    snprintf(name, sizeof name, CUFFT_FILE, major);
    library = library_open_in_toolkit(name, path);
  }
  int major, minor;
  bool is_loaded = library && !library_bind(library, symbols, &cufft) &&
                   cufft.cufftGetProperty(CUDA_MAJOR_VERSION, &major) == 0 &&
                   cufft.cufftGetProperty(CUDA_MINOR_VERSION, &minor) == 0;
  if (is_loaded) {
    snprintf(report, capacity, "%d.%d (%s)", major, minor, path);
  } else {
    snprintf(report, capacity,
             "no usable " CUFFT_FILE " was found, so fft uses Lua kernels; install the CUDA toolkit or its "
             "libcufft package, or put that file's folder in " LIBRARY_PATH_VARIABLE,
             newest);
  }
  return is_loaded;
}

static Status open_plans(Connection *connection, void **state) {
  *state = calloc(1, sizeof(Plans));
  return *state ? STATUS_OK : fail_for_host_memory(connection->error);
}

// No work may be using it.
static void drop_oldest(Connection *connection, Plans *plans) {
  plans->count--;
  CALL_LIBRARY(connection, "cuFFT", cufft.cufftDestroy(plans->items[plans->count].handle));
}

static void close_plans(Connection *connection, void *state) {
  Plans *plans = state;
  while (connection && plans->count > 0) {
    drop_oldest(connection, plans);
  }
  free(plans);
}

const Vendor cufft_vendor = {"cuFFT", BACKEND_CUDA, load, open_plans, close_plans};

static void put_first(Plans *plans, int moved_count, Plan plan) {
  memmove(plans->items + 1, plans->items, (size_t)moved_count * sizeof(Plan));
  plans->items[0] = plan;
}

// Moves it to the front.
static bool find_plan(Plans *plans, const Fourier *wanted) {
  for (int i = 0; i < plans->count; i++) {
    const Fourier *own = &plans->items[i].fourier;
    if (own->rows == wanted->rows && own->columns == wanted->columns && own->is_double == wanted->is_double) {
      put_first(plans, i, plans->items[i]);
      return true;
    }
  }
  return false;
}

// Keeps at most `most` plans, and fewer if they are large.
static void trim_plans(Device *device, Plans *plans, int most) {
  int kept = 0;
  for (size_t bytes = 0; kept < plans->count && kept < most; kept++) {
    bytes += plans->items[kept].work_bytes;
    if (bytes > MAX_KEPT_WORK_BYTES) {
      break;
    }
  }
  if (kept < plans->count) {
    device_wait_quietly(device);
  }
  while (kept < plans->count) {
    drop_oldest(device->connection, plans);
  }
}

static CufftResult create(Plan *plan) {
  CufftResult result = cufft.cufftCreate(&plan->handle);
  if (result != 0) {
    return result;
  }
  long long extents[] = {plan->fourier.rows, plan->fourier.columns};
  int rank = plan->fourier.rows > 1 ? 2 : 1;
  unsigned type = plan->fourier.is_double ? CUFFT_DOUBLE_COMPLEX : CUFFT_SINGLE_COMPLEX;
  result = cufft.cufftSetAutoAllocation(plan->handle, false);
  if (result == 0) {
    result = cufft.cufftMakePlanMany64(plan->handle, rank, extents + 2 - rank, NULL, 1, 0, NULL, 1, 0, type,
                                       1, &plan->work_bytes);
  }
  if (result == 0) {
    // It may fill its tables on the default stream, which ours do not follow. A failure meets the next call.
    cuda.cuStreamSynchronize(NULL);
  } else {
    cufft.cufftDestroy(plan->handle);
  }
  return result;
}

static Status check(Connection *connection, Status entered, CufftResult result) {
  Status failure = result == CUFFT_OUT_OF_MEMORY ? STATUS_NO_DEVICE_MEMORY : STATUS_FAILED;
  return entered != STATUS_OK || result == 0
             ? entered
             : FAIL(connection->error, failure,
                    "cuFFT failed with error %u: gpu.configure{libraries = false} does without it", result);
}

static Status add_plan(Device *device, Plans *plans, const Fourier *fourier, int most_others) {
  trim_plans(device, plans, most_others);
  Plan plan = {*fourier};
  CufftResult result = 0;
  double start = runtime_clock();
  Status status = CALL_LIBRARY(device->connection, "cuFFT", result = create(&plan));
  device->runtime->stats.seconds.setup += runtime_clock() - start;
  status = check(device->connection, status, result);
  if (status == STATUS_OK) {
    put_first(plans, plans->count++, plan);
  }
  return status;
}

bool cufft_prepare(Device *device, const Fourier *fourier, size_t *work_bytes) {
  if (!vendor_is_ready(device, &cufft_vendor)) {
    return false;
  }
  Plans *plans = vendor_state(device, &cufft_vendor);
  Status status = find_plan(plans, fourier) ? STATUS_OK : add_plan(device, plans, fourier, MAX_PLANS - 1);
  if (status == STATUS_NO_DEVICE_MEMORY) {
    pool_drain(device);
    status = add_plan(device, plans, fourier, 0);
  }
  *work_bytes = status == STATUS_OK ? plans->items[0].work_bytes : 0;
  return status == STATUS_OK;
}

static CufftResult execute(const Plan *plan, CudaStream stream, const Location *operands) {
  CufftResult result = cufft.cufftSetStream(plan->handle, stream);
  result =
      result == 0 ? cufft.cufftSetWorkArea(plan->handle, cuda_pointer(operands[FOURIER_WORK_AREA])) : result;
  if (result != 0) {
    return result;
  }
  void *data = cuda_pointer(operands[FOURIER_DATA]);
  return plan->fourier.is_double ? cufft.cufftExecZ2Z(plan->handle, data, data, CUFFT_NEGATIVE_EXPONENT)
                                 : cufft.cufftExecC2C(plan->handle, data, data, CUFFT_NEGATIVE_EXPONENT);
}

static Status queue_forward(Stream *stream, void *state, const Location *operands, const void *fourier) {
  Plans *plans = state;
  if (!find_plan(plans, fourier)) {
    return FAIL(stream->connection->error, STATUS_FAILED, "cuFFT has no plan for this transform");
  }
  CufftResult result = 0;
  Status status =
      CALL_LIBRARY(stream->connection, "cuFFT", result = execute(plans->items, stream->handle, operands));
  status = check(stream->connection, status, result);
  // The data may be half transformed, so it must not be tried again.
  return status == STATUS_NO_DEVICE_MEMORY ? STATUS_FAILED : status;
}

const VendorRoutine cufft_forward = {&cufft_vendor, queue_forward};
