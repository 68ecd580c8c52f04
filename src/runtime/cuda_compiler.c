#include "runtime/cuda_compiler.h"

#include "runtime/cuda_api.h"
#include "runtime/system.h"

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

enum { OLDEST_MAJOR = 11, MAX_ARCHITECTURES = 128, MAX_OPTIONS = 8 };

static NvrtcApi api;
static struct {
  int major, minor;
  int architecture_count; // 0 unless it is loaded
  int architectures[MAX_ARCHITECTURES];
  char report[PATH_MAX + 128];
} compiler;

// Finding it

#define PIP_FOLDERS "/lib/python3*/{site,dist}-packages/nvidia/{cu[0-9]*,cuda_nvrtc}/lib"

// Where installers put it, outside the loader's path: a pattern, under a variable's value if one is named.
static const struct {
  const char *variable, *pattern;
} folders[] = {
    {"CUDA_HOME", "/lib{64,}"},
    {"CUDA_PATH", "/lib{64,}"},
    {"CONDA_PREFIX", "{/lib,/targets/*/lib," PIP_FOLDERS "}"},
    {"VIRTUAL_ENV", PIP_FOLDERS},
    {NULL, "{/usr/local/cuda,/usr/local/cuda-*,/opt/cuda}/lib64"},
    {"HOME", "/.local" PIP_FOLDERS},
    {NULL, "/usr/local" PIP_FOLDERS},
};

static void *open_version(int major, char path[PATH_MAX]) {
  char name[32];
  snprintf(name, sizeof name, "libnvrtc.so.%d%s", major, major == 11 ? ".2" : "");
  snprintf(path, PATH_MAX, "%s", name);
  void *library = library_open(name);
  for (size_t i = 0; i < sizeof folders / sizeof *folders && !library; i++) {
    const char *root = folders[i].variable ? system_variable(folders[i].variable) : "";
    if (root) {
      char pattern[PATH_MAX];
      snprintf(pattern, sizeof pattern, "%s%s/%s", root, folders[i].pattern, name);
      library = library_open_matching(pattern, path, PATH_MAX);
    }
  }
  return library;
}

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

void cuda_compiler_load(int driver_major) {
  char path[PATH_MAX];
  void *library = NULL;
  for (int major = driver_major; major >= OLDEST_MAJOR && !library; major--) {
    library = open_version(major, path);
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

static void choose_options(int capability, Options *options) {
  int architecture = architecture_for(capability);
  int version = compiler.major * 100 + compiler.minor;
  options->to_machine_code = architecture == capability;
  snprintf(options->architecture, sizeof options->architecture, "-arch=%s_%d",
           options->to_machine_code ? "sm" : "compute", architecture);
  options->count = 0;
  options->list[options->count++] = options->architecture;
  options->list[options->count++] = "-std=c++17";
  options->list[options->count++] = "-fmad=false";
  options->list[options->count++] = "-w";
  if (version >= 1204) {
    options->list[options->count++] = "-minimal";
  }
  if (version >= 1300) {
    options->list[options->count++] = "-no-cache"; // ours makes NVRTC's own redundant
  }
}

void cuda_compiler_identify(int capability, char *text, size_t capacity) {
  Options options;
  choose_options(capability, &options);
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

static Status compile_program(NvrtcProgram program, int capability, Message *error, void **binary,
                              size_t *size) {
  Options options;
  choose_options(capability, &options);
  NvrtcResult result = api.nvrtcCompileProgram(program, options.count, options.list);
  if (result != 0) {
    char *log = fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog, size);
    message_set(error, "the CUDA build failed (%s):\n%s", api.nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return STATUS_FAILED;
  }
  *binary = options.to_machine_code ? fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, size)
                                    : fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX, size);
  return *binary ? STATUS_OK : fail_for_host_memory(error);
}

Status cuda_compile(int capability, const char *text, size_t length, Message *error, void **binary,
                    size_t *size) {
  const char *obstacle = cuda_compiler_obstacle(capability);
  if (obstacle) {
    return FAIL(error, STATUS_FAILED, "cannot compile for this CUDA device: %s; %s", obstacle,
                compiler.report);
  }
  char *terminated = strndup(text, length);
  if (!terminated) {
    return fail_for_host_memory(error);
  }
  NvrtcProgram program;
  NvrtcResult result = api.nvrtcCreateProgram(&program, terminated, "kernel.cu", 0, NULL, NULL);
  Status status;
  if (result == 0) {
    status = compile_program(program, capability, error, binary, size);
    api.nvrtcDestroyProgram(&program);
  } else {
    status = FAIL(error, STATUS_FAILED, "nvrtcCreateProgram failed: %s", api.nvrtcGetErrorString(result));
  }
  free(terminated);
  return status;
}
