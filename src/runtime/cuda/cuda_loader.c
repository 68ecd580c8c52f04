// Loading the CUDA driver, and finding its devices.
#include "runtime/cuda/cuda_compiler.h"
#include "runtime/cuda/cuda_driver.h"
#include "runtime/cuda/nvrtc_loader.h"
#include "runtime/system.h"

#include <stdio.h>

#define SYMBOL(name, suffix, ...) {#name suffix, offsetof(CudaApi, name)},
static const LibrarySymbol symbols[] = {CUDA_FUNCTIONS(SYMBOL) CUDA_OLDER_FUNCTIONS(SYMBOL){NULL, 0}};

enum { MAX_PARAMETER_BYTES = 4096 };

CudaApi cuda;
CudaGpu cuda_gpus[MAX_DEVICES];

static Inventory inventory, first_failure;
static struct {
  int version; // 13000 for 13.0
  CudaResult started;
  bool is_bound, has_sought_compiler;
} driver;

const char *cuda_error_text(CudaResult (*get)(CudaResult, const char **), CudaResult result) {
  const char *text = NULL;
  return get(result, &text) == 0 && text ? text : "unknown";
}

const char *cuda_error_advice(CudaResult result) {
  switch (result) {
  case CUDA_STUB:
    return "; take the toolkit's `stubs` folder out of " LIBRARY_PATH_VARIABLE;
  case CUDA_UNAVAILABLE:
    return "; another process may have it to itself: see its compute mode in nvidia-smi";
  case CUDA_NO_DEVICE:
    return "; check nvidia-smi and CUDA_VISIBLE_DEVICES";
  case CUDA_NO_PTX_COMPILER:
    return "; install the driver's libnvidia-ptxjitcompiler, or an NVRTC that knows this card";
  case CUDA_PTX_TOO_NEW:
    return "; NVRTC is too new for this driver: update NVIDIA's driver, or install an older NVRTC";
  case CUDA_MISMATCH:
    return "; restart the machine if NVIDIA's driver was just updated, or else install it again";
  default:
    return "";
  }
}

int cuda_driver_major(void) {
  return driver.version / 1000;
}

static CudaResult describe_device(int number) {
  DeviceInfo *info = &inventory.devices[number].info;
  CudaDevice device = 0;
  size_t memory = 0;
  int shared_memory = 0, major = 0, minor = 0;
  const struct {
    unsigned which;
    int *value;
  } attributes[] = {{CUDA_SHARED_MEMORY, &shared_memory},
                    {CUDA_MULTIPROCESSORS, &info->compute_units},
                    {CUDA_MAX_THREADS, &info->max_threads},
                    {CUDA_CAPABILITY_MAJOR, &major},
                    {CUDA_CAPABILITY_MINOR, &minor}};
  CudaResult result = cuda.cuDeviceGet(&device, number);
  result = result ? result : cuda.cuDeviceTotalMem(&memory, device);
  result = result ? result : cuda.cuDeviceGetName(info->name, sizeof info->name - 1, device);
  for (size_t i = 0; i < sizeof attributes / sizeof *attributes && result == 0; i++) {
    result = cuda.cuDeviceGetAttribute(attributes[i].value, attributes[i].which, device);
  }
  info->backend = BACKEND_CUDA;
  info->is_gpu = info->has_fp64 = info->is_nvidia = true;
  info->memory = info->max_allocation = memory;
  info->shared_memory = (uint64_t)shared_memory;
  info->max_argument_bytes = MAX_PARAMETER_BYTES;
  cuda_gpus[number] = (CudaGpu){device, major * 10 + minor};
  return result;
}

// Once the compiler is chosen.
static void rank_device(int number) {
  DeviceDescription *description = &inventory.devices[number];
  int capability = cuda_gpus[number].capability;
  description->caveat = cuda_compiler_obstacle(capability);
  description->rank = description->caveat ? RANK_ONLY_BY_ID : RANK_GPU;
  char compiler[256];
  cuda_compiler_identify(capability, compiler, sizeof compiler);
  snprintf(description->identity, sizeof description->identity, "CUDA %d\n%s", driver.version, compiler);
}

static void report_failure(const char *what, CudaResult result) {
  inventory_report(&inventory, "%s: %s (error %u)%s", what, cuda_error_text(cuda.cuGetErrorString, result),
                   result, cuda_error_advice(result));
}

static void add_devices(int count) {
  CudaResult result = 0;
  while (inventory.count < count && inventory.count < MAX_DEVICES &&
         (result = describe_device(inventory.count)) == 0) {
    cuda_compiler_reach(cuda_gpus[inventory.count++].capability);
  }
  for (int number = 0; number < inventory.count; number++) {
    rank_device(number);
  }
  inventory_report(&inventory, "%s", cuda_compiler_report());
  if (result != 0) {
    report_failure("; a device did not answer", result);
    inventory.has_gap = true;
  }
}

static void load_compiler(void) {
  if (!driver.has_sought_compiler) {
    driver.has_sought_compiler = true;
    cuda_compiler_load(cuda_driver_major());
  }
}

static void start_driver(void) {
  driver.started = cuda.cuInit(0);
}

static void bind_once(void) {
  void *library = library_open(CUDA_DRIVER_FILE);
  if (!library) {
    inventory_report(&inventory, "no driver (%s); if there is an NVIDIA GPU, install NVIDIA's driver",
                     library_error());
    return;
  }
  const char *missing = library_bind(library, symbols, &cuda);
  if (missing) {
    inventory_report(&inventory, CUDA_DRIVER_FILE " has no %s; update NVIDIA's driver", missing);
    return;
  }
  system_watch_forks();
  driver.is_bound = true;
}

static void find_devices(void) {
  CudaResult asked = cuda.cuDriverGetVersion(&driver.version);
  if (asked != 0) {
    report_failure(CUDA_DRIVER_FILE " does not work", asked);
    return;
  }
  if (cuda_driver_major() < OLDEST_CUDA_MAJOR) {
    inventory_report(&inventory,
                     "the driver is for CUDA %d; update NVIDIA's driver to one for CUDA %d or later",
                     cuda_driver_major(), OLDEST_CUDA_MAJOR);
    return;
  }
  // NVRTC takes 12 ms to load, and even a cache hit needs its version. The driver takes longer to start.
  system_save_signal_handlers();
  system_run_together(load_compiler, start_driver);
  system_restore_signal_handlers();
  inventory_report(&inventory, "driver %d.%d; ", driver.version / 1000, driver.version % 1000 / 10);
  int count = 0;
  CudaResult result = driver.started ? driver.started : cuda.cuDeviceGetCount(&count);
  if (result != 0) {
    report_failure("it did not start", result);
    return;
  }
  add_devices(count);
}

const Inventory *cuda_load(void) {
  static Once once = ONCE_INITIALIZER;
  static DeviceSearch search = {&inventory, find_devices, LOCK_INITIALIZER, &first_failure};
  once_run(&once, bind_once);
  return driver.is_bound ? inventory_search(&search) : &inventory;
}
