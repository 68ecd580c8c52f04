// Finding an NVRTC that suits the driver.
#ifndef LUAGPU_NVRTC_LOADER_H
#define LUAGPU_NVRTC_LOADER_H

#include "runtime/cuda/cuda_api.h"
#include "runtime/system.h"

#define NVRTC_DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
  NVRTC_FUNCTIONS(NVRTC_DECLARE)
} NvrtcApi;

enum { OLDEST_CUDA_MAJOR = 11, MAX_ARCHITECTURES = 128 };

typedef struct {
  NvrtcApi api;
  int major, minor;
  int architecture_count; // 0 if none was found
  int architectures[MAX_ARCHITECTURES];
  char includes[2][PATH_BYTES + 32]; // options that name the folders of the toolkit's headers
} Nvrtc;

// Loads the newest whose output a driver of this major version can run. `report` gets its version and path,
// or what is wrong and what to do.
void nvrtc_find(int driver_major, Nvrtc *nvrtc, char *report, size_t capacity);
// The newest of its architectures that is not past a compute capability (90 for 9.0), or 0.
int nvrtc_architecture(const Nvrtc *nvrtc, int capability);

#endif
