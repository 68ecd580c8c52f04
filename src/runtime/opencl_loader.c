#include "runtime/opencl_loader.h"

#include "runtime/system.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYMBOL(name) {#name, offsetof(OpenclApi, name)},
static const LibrarySymbol symbols[] = {OPENCL_FUNCTIONS(SYMBOL){NULL, 0}};

#define INSTALL_ADVICE "install your GPU vendor's OpenCL driver, or PoCL (pocl-opencl-icd) for the CPU"

enum { MAX_PLATFORMS = 16, TEXT_BYTES = 256 };

OpenclApi opencl;
OpenclDevice opencl_devices[MAX_DEVICES];
static Inventory inventory;

typedef struct {
  cl_platform_id id;
  char name[TEXT_BYTES], version[TEXT_BYTES];
} Platform;

// An unsigned property of up to 64 bits, on a little-endian host; 0 if the device does not have it.
static uint64_t device_number(cl_device_id device, cl_device_info property) {
  uint64_t value = 0;
  opencl.clGetDeviceInfo(device, property, sizeof value, &value, NULL);
  return value;
}

static void device_text(cl_device_id device, cl_device_info property, char text[TEXT_BYTES]) {
  memset(text, 0, TEXT_BYTES);
  opencl.clGetDeviceInfo(device, property, TEXT_BYTES - 1, text, NULL);
}

static void rank_device(const Platform *platform, cl_device_id device, DeviceDescription *description) {
  if (!device_number(device, CL_DEVICE_AVAILABLE) || !device_number(device, CL_DEVICE_COMPILER_AVAILABLE)) {
    description->rank = RANK_ONLY_BY_ID;
    description->caveat = "it is unavailable, or has no compiler";
  } else if (strcasestr(platform->name, "rusticl")) {
    description->rank = RANK_ONLY_BY_ID;
    description->caveat = "Rusticl can end long loops early, without an error";
  } else if (strstr(platform->name, "Oclgrind")) {
    description->rank = RANK_SIMULATOR;
    description->caveat = "it is a slow simulator";
  } else if (description->info.is_gpu) {
    description->rank = device_number(device, CL_DEVICE_HOST_UNIFIED_MEMORY) ? RANK_INTEGRATED_GPU : RANK_GPU;
  } else {
    description->rank = RANK_CPU;
  }
}

static void add_device(const Platform *platform, cl_device_id device) {
  DeviceDescription *description = &inventory.devices[inventory.count];
  DeviceInfo *info = &description->info;
  _Static_assert(sizeof info->name == TEXT_BYTES, "device_text fills the name");
  device_text(device, CL_DEVICE_NAME, info->name);
  info->backend = BACKEND_OPENCL;
  // Oclgrind claims to be of every type.
  uint64_t type = device_number(device, CL_DEVICE_TYPE);
  info->is_gpu = (type & CL_DEVICE_TYPE_GPU) && !(type & CL_DEVICE_TYPE_CPU);
  info->has_fp64 = device_number(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
  info->is_nvidia = strstr(platform->name, "NVIDIA") != NULL;
  info->memory = device_number(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info->max_allocation = device_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info->shared_memory = device_number(device, CL_DEVICE_LOCAL_MEM_SIZE);
  info->compute_units = (int)device_number(device, CL_DEVICE_MAX_COMPUTE_UNITS);
  info->max_threads = (int)device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  info->max_argument_bytes = (int)device_number(device, CL_DEVICE_MAX_PARAMETER_SIZE);
  // PoCL states the standard's minimum, but on a CPU it takes any number, and wide records need more.
  if (!info->is_gpu && strstr(platform->name, "Portable Computing Language") &&
      info->max_argument_bytes < 4096) {
    info->max_argument_bytes = 4096;
  }
  rank_device(platform, device, description);

  bool rounds_correctly =
      device_number(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  const char *options = rounds_correctly ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  char device_version[TEXT_BYTES];
  char driver_version[TEXT_BYTES];
  device_text(device, CL_DEVICE_VERSION, device_version);
  device_text(device, CL_DRIVER_VERSION, driver_version);
  snprintf(description->identity, sizeof description->identity, "%s\n%s\n%s\n%s\n%s", platform->name,
           platform->version, device_version, driver_version, options);
  opencl_devices[inventory.count++] = (OpenclDevice){platform->id, device, info->is_gpu, options};
}

static void add_platform(cl_platform_id id) {
  Platform platform = {.id = id};
  opencl.clGetPlatformInfo(id, CL_PLATFORM_NAME, TEXT_BYTES - 1, platform.name, NULL);
  opencl.clGetPlatformInfo(id, CL_PLATFORM_VERSION, TEXT_BYTES - 1, platform.version, NULL);
  inventory_report(&inventory, "%s%s (%s)", *inventory.report ? "; " : "", platform.name, platform.version);

  cl_device_id devices[MAX_DEVICES];
  cl_uint count = 0;
  if (opencl.clGetDeviceIDs(id, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count) != CL_SUCCESS ||
      count == 0) {
    inventory_report(&inventory, " has no device");
    if (strstr(platform.name, "Portable Computing Language")) {
      inventory_report(
          &inventory,
          ", as happens when it cannot create its cache folder: set POCL_CACHE_DIR to a writable one");
    }
    return;
  }
  for (cl_uint i = 0; i < count && inventory.count < MAX_DEVICES; i++) {
    add_device(&platform, devices[i]);
  }
}

static void find_devices(void) {
  void *library = library_open("libOpenCL.so.1");
  if (!library) {
    inventory_report(&inventory, "no loader (%s); with the loader (ocl-icd-libopencl1), " INSTALL_ADVICE,
                     library_error());
    return;
  }
  const char *missing = library_bind(library, symbols, &opencl);
  if (missing) {
    inventory_report(&inventory, "libOpenCL.so.1 has no %s; OpenCL 1.2 or later is needed", missing);
    return;
  }
  system_watch_forks();
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  if (opencl.clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0) {
    inventory_report(&inventory, "no platform; " INSTALL_ADVICE);
    return;
  }
  for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
    add_platform(platforms[i]);
  }
}

static void load_once(void) {
  // Khronos's loader splits this variable in place, which would hide platforms from child processes.
  char *filenames = getenv("OCL_ICD_FILENAMES");
  size_t length = filenames ? strlen(filenames) : 0;
  system_save_signal_handlers();
  find_devices();
  system_restore_signal_handlers();
  for (size_t i = 0; i < length; i++) {
    if (filenames[i] == '\0') {
      filenames[i] = ':';
    }
  }
}

const Inventory *opencl_load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_once);
  return &inventory;
}
