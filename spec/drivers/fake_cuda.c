// A libcuda.so.1 with one card, which does no work. The environment sets it up:
//
//   FAKE_CUDA_VERSION     as cuDriverGetVersion gives it
//   FAKE_CUDA_CAPABILITY  90 for 9.0
//   FAKE_CUDA_FAIL        "function code", for one that always fails
//   FAKE_CUDA_PINNED      all host memory is page-locked
//   FAKE_CUDA_TRACE       prints the name of each call
#include "../../src/runtime/cuda/cuda_api.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char *name, int otherwise) {
  const char *value = getenv(name);
  return value ? (int)strtol(value, NULL, 10) : otherwise;
}

static int attribute(unsigned which) {
  int capability = setting("FAKE_CUDA_CAPABILITY", 90);
  return which == CUDA_CAPABILITY_MAJOR   ? capability / 10
         : which == CUDA_CAPABILITY_MINOR ? capability % 10
         : which == CUDA_MULTIPROCESSORS  ? 132
         : which == CUDA_MAX_THREADS      ? 1024
                                          : 48 << 10;
}

static CudaResult failure_of(const char *name) {
  const char *failing = getenv("FAKE_CUDA_FAIL");
  size_t length = strlen(name);
  bool fails = failing && strncmp(failing, name, length) == 0 && failing[length] == ' ';
  return fails ? (CudaResult)strtol(failing + length, NULL, 10) : 0;
}

#define IS(function) (strcmp(name, #function) == 0)

static CudaResult answer(const char *name, void *first, void *second, void *third) {
  if (getenv("FAKE_CUDA_TRACE")) {
    puts(name);
  }
  if (failure_of(name)) {
    return failure_of(name);
  }
  if (IS(cuDriverGetVersion)) {
    *(int *)first = setting("FAKE_CUDA_VERSION", 13000);
  } else if (IS(cuGetErrorName) || IS(cuGetErrorString)) {
    *(const char **)second = "a fake error";
  } else if (IS(cuDeviceGetCount)) {
    *(int *)first = 1;
  } else if (IS(cuDeviceGet)) {
    *(CudaDevice *)first = 0;
  } else if (IS(cuDeviceGetName)) {
    memcpy(first, "Fake", sizeof "Fake");
  } else if (IS(cuDeviceGetAttribute)) {
    *(int *)first = attribute((unsigned)(uintptr_t)second);
  } else if (IS(cuDeviceTotalMem)) {
    *(size_t *)first = (size_t)80 << 30;
  } else if (IS(cuPointerGetAttributes)) {
    **(unsigned **)third = (unsigned)setting("FAKE_CUDA_PINNED", 0);
  } else if (IS(cuMemAllocHost)) {
    *(void **)first = calloc(1, (size_t)second);
  } else if (IS(cuMemFreeHost)) {
    free(first);
  } else if (IS(cuDevicePrimaryCtxRetain) || IS(cuCtxGetCurrent) || IS(cuStreamCreate) || IS(cuEventCreate) ||
             IS(cuMemAlloc) || IS(cuModuleLoadData) || IS(cuModuleGetFunction)) {
    *(uintptr_t *)first = 1 << 20;
  }
  return 0;
}

// The parameters that matter are all passed in registers.
#define DEFINE(name, suffix, ...)                                                       \
  CudaResult fake_##name(void *first, void *second, void *third) __asm__(#name suffix); \
  CudaResult fake_##name(void *first, void *second, void *third) {                      \
    return answer(#name, first, second, third);                                         \
  }
CUDA_FUNCTIONS(DEFINE)
CUDA_OLDER_FUNCTIONS(DEFINE)
