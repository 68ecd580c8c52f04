#include "runtime/cuda_compiler.h"

#include "embedded.h"
#include "runtime/cuda_api.h"
#include "runtime/cuda_toolkit.h"
#include "runtime/system.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
typedef struct {
  NVRTC_FUNCTIONS(DECLARE)
} NvrtcApi;

#define SYMBOL(result, name, ...) {#name, offsetof(NvrtcApi, name)},
static const LibrarySymbol symbols[] = {NVRTC_FUNCTIONS(SYMBOL){NULL, 0}};

enum { OLDEST_MAJOR = 11, MAX_ARCHITECTURES = 128, MAX_OPTIONS = 12 };

static NvrtcApi api;
static struct {
  int major, minor;
  int architecture_count; // 0 unless it is loaded
  int architectures[MAX_ARCHITECTURES];
  char report[PATH_MAX + 128];
  char includes[2][PATH_MAX + 32]; // options that name the folders of the toolkit's headers
} compiler;

// Finding it

// NVRTC opens its built-ins by name alone, which finds the file beside it only if that is loaded already.
static void open_builtins_beside(const char *path) {
  const char *slash = strrchr(path, '/');
  if (slash) {
    char builtins[PATH_MAX];
    snprintf(builtins, sizeof builtins, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - path), path,
             compiler.major, compiler.minor);
    library_open(builtins);
  }
}

static void find_includes(void *library) {
  Dl_info info;
  char path[PATH_MAX];
  if (dladdr(dlsym(library, "nvrtcVersion"), &info) && realpath(info.dli_fname, path)) {
    *strrchr(path, '/') = '\0';
    snprintf(compiler.includes[0], sizeof compiler.includes[0], "-I%s/../include", path);
    snprintf(compiler.includes[1], sizeof compiler.includes[1], "-I%s/../include/cccl", path);
  }
}

void cuda_compiler_load(int driver_major) {
  char path[PATH_MAX];
  void *library = NULL;
  for (int major = driver_major; major >= OLDEST_MAJOR && !library; major--) {
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
    library = cuda_toolkit_open(name, path);
  }
  if (!library) {
    snprintf(compiler.report, sizeof compiler.report,
             "no NVRTC from 11.2 to %d.x was found: install the CUDA toolkit or its cuda-nvrtc package, "
             "or put the folder of libnvrtc.so.%d in LD_LIBRARY_PATH",
             driver_major, driver_major);
    return;
  }
  int count = 0;
  if (library_bind(library, symbols, &api) || api.nvrtcVersion(&compiler.major, &compiler.minor) ||
      api.nvrtcGetNumSupportedArchs(&count) || count > MAX_ARCHITECTURES ||
      api.nvrtcGetSupportedArchs(compiler.architectures)) {
    snprintf(compiler.report, sizeof compiler.report, "%s is not a working NVRTC", path);
    return;
  }
  open_builtins_beside(path);
  find_includes(library);
  compiler.architecture_count = count;
  snprintf(compiler.report, sizeof compiler.report, "NVRTC %d.%d (%s)", compiler.major, compiler.minor, path);
}

const char *cuda_compiler_report(void) {
  return compiler.report;
}

// Options

// The newest that is not past the capability, or 0.
static int architecture_for(int capability) {
  int best = 0;
  for (int i = 0; i < compiler.architecture_count; i++) {
    if (compiler.architectures[i] <= capability && compiler.architectures[i] > best) {
      best = compiler.architectures[i];
    }
  }
  return best;
}

const char *cuda_compiler_obstacle(int capability) {
  if (compiler.architecture_count == 0) {
    return "it needs NVRTC";
  }
  return architecture_for(capability) ? NULL : "this NVRTC no longer supports it: install an older one";
}

typedef struct {
  bool to_machine_code;
  char architecture[32];
  const char *list[MAX_OPTIONS];
  int count;
} Options;

typedef enum { BUILD_GENERATED, BUILD_HAND_WRITTEN, BUILD_PTX_ONLY } Build;

static void choose_options(int capability, Build build, Options *options) {
  int architecture = architecture_for(capability);
  int version = compiler.major * 100 + compiler.minor;
  options->to_machine_code = architecture == capability && build != BUILD_PTX_ONLY;
  snprintf(options->architecture, sizeof options->architecture, "-arch=%s_%d",
           options->to_machine_code ? "sm" : "compute", architecture);
  options->count = 0;
  options->list[options->count++] = options->architecture;
  options->list[options->count++] = "-std=c++17";
  if (build == BUILD_GENERATED) {
    options->list[options->count++] = "-fmad=false";
    options->list[options->count++] = "-w";
    if (version >= 1204) {
      options->list[options->count++] = "-minimal";
    }
  } else {
    options->list[options->count++] = "-default-device";
    options->list[options->count++] = "-lineinfo";
    for (int i = 0; i < 2 && *compiler.includes[i]; i++) {
      options->list[options->count++] = compiler.includes[i];
    }
  }
  if (version >= 1300) {
    options->list[options->count++] = "-no-cache"; // ours makes NVRTC's own redundant
  }
}

void cuda_compiler_identify(int capability, char *text, size_t capacity) {
  Options options;
  choose_options(capability, BUILD_GENERATED, &options);
  size_t used = (size_t)snprintf(text, capacity, "NVRTC %d.%d", compiler.major, compiler.minor);
  for (int i = 0; i < options.count && used < capacity; i++) {
    used += (size_t)snprintf(text + used, capacity - used, " %s", options.list[i]);
  }
}

// Compiling

// One of a program's outputs, to be freed; NULL on failure.
static char *fetch(NvrtcProgram program, NvrtcResult (*get_size)(NvrtcProgram, size_t *),
                   NvrtcResult (*get)(NvrtcProgram, char *), size_t *size) {
  char *output = get_size(program, size) == 0 ? calloc(*size + 1, 1) : NULL;
  if (output && get(program, output) != 0) {
    free(output);
    return NULL;
  }
  return output;
}

// What is wanted of a compilation: each that is not NULL.
typedef struct {
  char **ptx;
  void **binary;
  size_t *size;
} Outputs;

static Status compile_program(NvrtcProgram program, const Options *options, Message *error, Outputs outputs) {
  size_t size = 0;
  NvrtcResult result = api.nvrtcCompileProgram(program, options->count, options->list);
  if (result != 0) {
    char *log = fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, &size);
    message_set(error, "the CUDA build failed (%s):\n%s", api.nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return STATUS_FAILED;
  }
  if (outputs.ptx && !(*outputs.ptx = fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX, &size))) {
    return fail_for_host_memory(error);
  }
  if (!outputs.binary) {
    return STATUS_OK;
  }
  *outputs.binary = options->to_machine_code
                        ? fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, outputs.size)
                        : fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX, outputs.size);
  return *outputs.binary ? STATUS_OK : fail_for_host_memory(error);
}

static Status compile(int capability, Build build, const char *text, Message *error, Outputs outputs) {
  static const char *const header_names[] = {"assert.h",
                                             "float.h",
                                             "limits.h",
                                             "math.h",
                                             "stddef.h",
                                             "stdint.h",
                                             "stdio.h",
                                             "stdlib.h",
                                             "cassert",
                                             "cfloat",
                                             "climits",
                                             "cmath",
                                             "cstddef",
                                             "cstdint",
                                             "cstdio",
                                             "cstdlib",
                                             "cuda.h",
                                             "cuda_runtime.h",
                                             "device_launch_parameters.h"};
  enum { HEADERS = sizeof header_names / sizeof *header_names };
  const char *obstacle = cuda_compiler_obstacle(capability);
  if (obstacle) {
    return FAIL(error, STATUS_FAILED, "cannot compile for this CUDA device: %s; %s", obstacle,
                compiler.report);
  }
  const char *headers[HEADERS];
  for (int i = 0; i < HEADERS; i++) {
    headers[i] = embedded_text(embedded_texts, "cuda_headers.inc");
  }
  NvrtcProgram program;
  NvrtcResult result =
      build == BUILD_GENERATED
          ? api.nvrtcCreateProgram(&program, text, "kernel.cu", 0, NULL, NULL)
          : api.nvrtcCreateProgram(&program, text, "program.cu", HEADERS, headers, header_names);
  if (result != 0) {
    return FAIL(error, STATUS_FAILED, "nvrtcCreateProgram failed: %s", api.nvrtcGetErrorString(result));
  }
  Options options;
  choose_options(capability, build, &options);
  if (build == BUILD_GENERATED && strstr(text, "\n#line ")) {
    options.list[options.count++] = "-lineinfo";
  }
  Status status = compile_program(program, &options, error, outputs);
  api.nvrtcDestroyProgram(&program);
  return status;
}

Status cuda_compile(int capability, const char *text, size_t length, Message *error, void **binary,
                    size_t *size) {
  char *terminated = strndup(text, length);
  Status status = terminated
                      ? compile(capability, BUILD_GENERATED, terminated, error, (Outputs){NULL, binary, size})
                      : fail_for_host_memory(error);
  free(terminated);
  return status;
}

Status cuda_compile_hand_written(int capability, const char *text, Message *error, char **ptx, void **binary,
                                 size_t *size) {
  return compile(capability, binary ? BUILD_HAND_WRITTEN : BUILD_PTX_ONLY, text, error,
                 (Outputs){ptx, binary, size});
}
