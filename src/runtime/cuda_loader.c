// Loading the CUDA driver, and finding its devices.
#include "runtime/cuda_compiler.h"
#include "runtime/cuda_driver.h"
#include "runtime/system.h"

#include <pthread.h>
#include <stdio.h>

#define SYMBOL(name, suffix, ...) {#name suffix, offsetof(CudaApi, name)},
static const LibrarySymbol symbols[] = {CUDA_FUNCTIONS(SYMBOL) CUDA_OLDER_FUNCTIONS(SYMBOL){NULL, 0}};

enum { MAX_PARAMETER_BYTES = 4096 };

CudaApi cuda;
CudaGpu cuda_gpus[MAX_DEVICES];

static Inventory inventory;
static struct {
  int version; // 13000 for 13.0
  CudaResult started;
} driver;

const char *cuda_error_text(CudaResult (*get)(CudaResult, const char **), CudaResult result) {
  const char *text = NULL;
  return get(result, &text) == 0 && text ? text : "unknown";
}

int cuda_driver_major(void) {
  return driver.version / 1000;
}

int cuda_attribute(CudaDevice device, unsigned which) {
  int value = 0;
  cuda.cuDeviceGetAttribute(&value, which, device);
  return value;
}

static bool describe_device(int number) {
  DeviceDescription *description = &inventory.devices[number];
  DeviceInfo *info = &description->info;
  CudaDevice device;
  size_t memory;
  if (cuda.cuDeviceGet(&device, number) || cuda.cuDeviceTotalMem(&memory, device) ||
      cuda.cuDeviceGetName(info->name, sizeof info->name - 1, device)) {
    return false;
  }
  info->backend = BACKEND_CUDA;
  info->is_gpu = info->has_fp64 = info->is_nvidia = true;
  info->memory = info->max_allocation = memory;
  info->shared_memory = (uint64_t)cuda_attribute(device, CUDA_SHARED_MEMORY);
  info->compute_units = cuda_attribute(device, CUDA_MULTIPROCESSORS);
  info->max_threads = cuda_attribute(device, CUDA_MAX_THREADS);
  info->max_argument_bytes = MAX_PARAMETER_BYTES;

  int capability =
      cuda_attribute(device, CUDA_CAPABILITY_MAJOR) * 10 + cuda_attribute(device, CUDA_CAPABILITY_MINOR);
  cuda_gpus[number].handle = device;
  cuda_gpus[number].capability = capability;
  description->caveat = cuda_compiler_obstacle(capability);
  description->rank = description->caveat ? RANK_ONLY_BY_ID : RANK_GPU;
  char compiler[256];
  cuda_compiler_identify(capability, compiler, sizeof compiler);
  snprintf(description->identity, sizeof description->identity, "CUDA %d\n%s", driver.version, compiler);
  return true;
}

static void load_compiler(void) {
  cuda_compiler_load(cuda_driver_major());
}

static void start_driver(void) {
  driver.started = cuda.cuInit(0);
}

static void load_once(void) {
  void *library = library_open("libcuda.so.1");
  if (!library) {
    inventory_report(&inventory, "no driver (%s); it needs an NVIDIA GPU and NVIDIA's driver",
                     library_error());
    return;
  }
  const char *missing = library_bind(library, symbols, &cuda);
  if (missing || cuda.cuDriverGetVersion(&driver.version) != 0) {
    inventory_report(&inventory, "libcuda.so.1 has no working %s; update NVIDIA's driver",
                     missing ? missing : "cuDriverGetVersion");
    return;
  }
  system_watch_forks();
  // NVRTC takes 12 ms to load, and even a cache hit needs its version. The driver takes longer to start.
  system_run_together(load_compiler, start_driver);
  inventory_report(&inventory, "driver %d.%d; ", driver.version / 1000, driver.version % 1000 / 10);
  int count = 0;
  CudaResult result = driver.started ? driver.started : cuda.cuDeviceGetCount(&count);
  if (result != 0) {
    inventory_report(&inventory, "it did not start: %s (error %u)",
                     cuda_error_text(cuda.cuGetErrorString, result), result);
    return;
  }
  inventory_report(&inventory, "%s", cuda_compiler_report());
  while (inventory.count < count && inventory.count < MAX_DEVICES && describe_device(inventory.count)) {
    inventory.count++;
  }
}

const Inventory *cuda_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_once);
  return &inventory;
}
