#include "runtime/opencl/opencl_loader.h"

#include "runtime/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYMBOL(name) {#name, offsetof(OpenclApi, name)},
static const LibrarySymbol symbols[] = {OPENCL_FUNCTIONS(SYMBOL){NULL, 0}};

#define INSTALL_ADVICE "install your GPU vendor's OpenCL driver, or PoCL (pocl-opencl-icd) for the CPU"

enum { MAX_PLATFORMS = 16, TEXT_BYTES = 256, MAX_DIMENSIONS = 16 };

OpenclApi opencl;
OpenclDevice opencl_devices[MAX_DEVICES];
static Inventory inventory, first_failure;
static bool is_bound;
static cl_int unanswered; // why the platform or device that is being described has left a question open

typedef struct {
  cl_platform_id id;
  char name[TEXT_BYTES], version[TEXT_BYTES];
} Platform;

// Of the device, or with NULL for that of the platform. CL_INVALID_VALUE says that it has no such property.
static cl_int ask(cl_platform_id platform, cl_device_id device, cl_uint property, size_t room, void *answer,
                  size_t *size) {
  cl_int code = device ? opencl.clGetDeviceInfo(device, property, room, answer, size)
                       : opencl.clGetPlatformInfo(platform, property, room, answer, size);
  unanswered = code == CL_SUCCESS || code == CL_INVALID_VALUE ? unanswered : code;
  return code;
}

// An unsigned property of up to 64 bits, on a little-endian host; 0 if the device does not have it.
static uint64_t device_number(cl_device_id device, cl_device_info property) {
  uint64_t value = 0;
  ask(NULL, device, property, sizeof value, &value, NULL);
  return value;
}

// To be freed; NULL if there is none. A driver refuses a buffer that is too short, rather than cut the text.
static char *whole_text(cl_platform_id platform, cl_device_id device, cl_uint property) {
  size_t size = 0;
  char *text = ask(platform, device, property, 0, NULL, &size) == CL_SUCCESS ? calloc(size + 1, 1) : NULL;
  if (text) {
    ask(platform, device, property, size, text, NULL);
  } else if (size > 0) {
    unanswered = CL_OUT_OF_HOST_MEMORY;
  }
  return text;
}

static void read_text(cl_platform_id platform, cl_device_id device, cl_uint property, char text[TEXT_BYTES]) {
  char *whole = whole_text(platform, device, property);
  snprintf(text, TEXT_BYTES, "%s", whole ? whole : "");
  free(whole);
}

static void device_text(cl_device_id device, cl_device_info property, char text[TEXT_BYTES]) {
  read_text(NULL, device, property, text);
}

static bool device_says(cl_device_id device, cl_device_info property, const char *words) {
  char *text = whole_text(NULL, device, property);
  bool is_there = text && strstr(text, words);
  free(text);
  return is_there;
}

// The loader has every function of 1.2 whatever the driver, and jumps through a null pointer for one that is
// missing.
static const char *find_obstacle(cl_device_id device) {
  if (device_says(device, CL_DEVICE_VERSION, "OpenCL 1.0") ||
      device_says(device, CL_DEVICE_VERSION, "OpenCL 1.1")) {
    return "it is older than OpenCL 1.2: install a newer driver";
  }
  if (!device_number(device, CL_DEVICE_AVAILABLE) || !device_number(device, CL_DEVICE_COMPILER_AVAILABLE)) {
    return "it is unavailable, or has no compiler: use another device";
  }
  if (!device_number(device, CL_DEVICE_ENDIAN_LITTLE)) {
    return "it is big-endian: use another device";
  }
  if (device_says(device, CL_DEVICE_PROFILE, "EMBEDDED_PROFILE") &&
      !device_says(device, CL_DEVICE_EXTENSIONS, "cles_khr_int64")) {
    return "it has no 64-bit integers: use another device";
  }
  return NULL;
}

// The module's own groups have one dimension, which may have a lower limit than a group as a whole.
static int max_threads_of(cl_device_id device) {
  size_t along[MAX_DIMENSIONS] = {SIZE_MAX};
  ask(NULL, device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof along, along, NULL);
  uint64_t in_all = device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  return (int)(along[0] < in_all ? along[0] : in_all);
}

static void rank_device(const Platform *platform, cl_device_id device, DeviceDescription *description) {
  description->caveat = description->obstacle = find_obstacle(device);
  if (description->obstacle) {
    description->rank = RANK_ONLY_BY_ID;
  } else if (string_contains_any_case(platform->name, "rusticl")) {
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
  info->max_threads = max_threads_of(device);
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
  opencl_devices[inventory.count] = (OpenclDevice){platform->id, device, info->is_gpu, options};
  // A guess could cost a correct rounding.
  if (unanswered) {
    inventory_report(&inventory, " has a device that did not answer (error %d)", unanswered);
    inventory.has_gap = true;
  } else {
    inventory.count++;
  }
}

static void add_platform(cl_platform_id id) {
  Platform platform = {.id = id};
  unanswered = CL_SUCCESS;
  read_text(id, NULL, CL_PLATFORM_NAME, platform.name);
  read_text(id, NULL, CL_PLATFORM_VERSION, platform.version);
  inventory_report(&inventory, "%s%s (%s)", *inventory.report ? "; " : "", platform.name, platform.version);

  cl_device_id devices[MAX_DEVICES];
  cl_uint count = 0;
  cl_int code = opencl.clGetDeviceIDs(id, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count);
  if (code != CL_SUCCESS || count == 0) {
    inventory.has_gap |= code != CL_SUCCESS && code != CL_DEVICE_NOT_FOUND;
    inventory_report(&inventory, " has no device");
    if (strstr(platform.name, "Portable Computing Language")) {
      inventory_report(
          &inventory,
          ", as happens when it cannot create its cache folder: set POCL_CACHE_DIR to a writable one");
    }
    return;
  }
  cl_int of_platform = unanswered;
  for (cl_uint i = 0; i < count && inventory.count < MAX_DEVICES; i++) {
    unanswered = of_platform;
    add_device(&platform, devices[i]);
  }
}

static void bind_once(void) {
  void *library = library_open(OPENCL_LOADER_FILE);
  if (!library) {
    inventory_report(&inventory, "no loader (%s); with the loader (ocl-icd-libopencl1), " INSTALL_ADVICE,
                     library_error());
    return;
  }
  const char *missing = library_bind(library, symbols, &opencl);
  if (missing) {
    inventory_report(&inventory, OPENCL_LOADER_FILE " has no %s; OpenCL 1.2 or later is needed", missing);
    return;
  }
  system_watch_forks();
  is_bound = true;
}

static void add_platforms(void) {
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

static void find_devices(void) {
  // Khronos's loader splits this variable in place, which would hide platforms from child processes.
  char *filenames = getenv("OCL_ICD_FILENAMES");
  size_t length = filenames ? strlen(filenames) : 0;
  system_save_signal_handlers();
  add_platforms();
  system_restore_signal_handlers();
  for (size_t i = 0; i < length; i++) {
    if (filenames[i] == '\0') {
      filenames[i] = PATH_LIST_SEPARATOR;
    }
  }
}

const Inventory *opencl_load(void) {
  static Once once = ONCE_INITIALIZER;
  static DeviceSearch search = {&inventory, find_devices, LOCK_INITIALIZER, &first_failure};
  once_run(&once, bind_once);
  return is_bound ? inventory_search(&search) : &inventory;
}
