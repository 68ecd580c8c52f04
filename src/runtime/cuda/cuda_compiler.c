#include "runtime/cuda/cuda_compiler.h"

#include "embedded.h"
#include "runtime/cuda/nvrtc_loader.h"
#include "runtime/system.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 12, LOCALE_NAME_BYTES = 4096 };

// Its architecture_count is 0 unless it can be used.
static Nvrtc compiler;
static char report[PATH_BYTES + 512];

void cuda_compiler_load(int driver_major) {
  nvrtc_find(driver_major, &compiler, report, sizeof report);
}

void cuda_compiler_reach(int capability) {
  Nvrtc older = compiler;
  char older_report[sizeof report];
  while (older.architecture_count > 0 && !nvrtc_architecture(&older, capability)) {
    nvrtc_find(older.major - 1, &older, older_report, sizeof older_report);
  }
  if (older.architecture_count > 0 && older.major != compiler.major) {
    compiler = older;
    memcpy(report, older_report, sizeof report);
  }
}

const char *cuda_compiler_report(void) {
  return report;
}

// Options

const char *cuda_compiler_obstacle(int capability) {
  if (compiler.architecture_count == 0) {
    return "it needs NVRTC";
  }
  return nvrtc_architecture(&compiler, capability) ? NULL
                                                   : "this NVRTC is too new for it: install that of an older "
                                                     "CUDA toolkit, which may stay beside this one";
}

typedef struct {
  bool to_machine_code;
  char architecture[32];
  const char *list[MAX_OPTIONS];
  int count;
} Options;

typedef enum { BUILD_GENERATED, BUILD_HAND_WRITTEN, BUILD_PTX_ONLY } Build;

static void choose_options(int capability, Build build, Options *options) {
  int architecture = nvrtc_architecture(&compiler, capability);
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

// One of a program's outputs, to be freed.
static Status fetch(NvrtcProgram program, NvrtcResult (*get_size)(NvrtcProgram, size_t *),
                    NvrtcResult (*get)(NvrtcProgram, char *), Message *error, char **output, size_t *size) {
  NvrtcResult result = get_size(program, size);
  *output = result == 0 ? calloc(*size + 1, 1) : NULL;
  if (result == 0 && !*output) {
    return fail_for_host_memory(error);
  }
  result = result ? result : get(program, *output);
  if (result != 0) {
    free(*output);
    *output = NULL;
    return FAIL(error, STATUS_FAILED, "NVRTC failed to give its output: %s",
                compiler.api.nvrtcGetErrorString(result));
  }
  return STATUS_OK;
}

// NVRTC swaps signal handlers while it works, and puts them back without their flags. Older releases also set
// the process's LC_NUMERIC to "C", and leave it so.
static NvrtcResult compile_keeping_process(NvrtcProgram program, const Options *options) {
  bool sets_locale = compiler.major < 13;
  char before[LOCALE_NAME_BYTES];
  system_save_signal_handlers(); // which also keeps other threads' compilations out
  snprintf(before, sizeof before, "%s", sets_locale ? setlocale(LC_ALL, NULL) : "");
  NvrtcResult result = compiler.api.nvrtcCompileProgram(program, options->count, options->list);
  if (sets_locale && strcmp(before, setlocale(LC_ALL, NULL)) != 0) {
    (void)setlocale(LC_ALL, before);
  }
  system_restore_signal_handlers();
  return result;
}

// What is wanted of a compilation: each that is not NULL.
typedef struct {
  char **ptx;
  void **binary;
  size_t *size;
} Outputs;

static Status fail_build(NvrtcProgram program, NvrtcResult result, Message *error) {
  const NvrtcApi *api = &compiler.api;
  char *log;
  size_t size;
  fetch(program, api->nvrtcGetProgramLogSize, api->nvrtcGetProgramLog, error, &log, &size);
  message_set(error, "the CUDA build failed (%s)%s:\n%s", api->nvrtcGetErrorString(result),
              result == NVRTC_NO_BUILTINS ? "; put the libnvrtc-builtins of the same release beside libnvrtc"
                                          : "",
              log ? log : "");
  free(log);
  return STATUS_FAILED;
}

static Status compile_program(NvrtcProgram program, const Options *options, Message *error, Outputs outputs) {
  const NvrtcApi *api = &compiler.api;
  NvrtcResult result = compile_keeping_process(program, options);
  if (result != 0) {
    return fail_build(program, result, error);
  }
  size_t size;
  Status status = outputs.ptx
                      ? fetch(program, api->nvrtcGetPTXSize, api->nvrtcGetPTX, error, outputs.ptx, &size)
                      : STATUS_OK;
  if (status != STATUS_OK || !outputs.binary) {
    return status;
  }
  char *binary;
  status = options->to_machine_code
               ? fetch(program, api->nvrtcGetCUBINSize, api->nvrtcGetCUBIN, error, &binary, outputs.size)
               : fetch(program, api->nvrtcGetPTXSize, api->nvrtcGetPTX, error, &binary, outputs.size);
  *outputs.binary = binary;
  return status;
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
    return FAIL(error, STATUS_FAILED, "cannot compile for this CUDA device: %s; %s", obstacle, report);
  }
  const char *headers[HEADERS];
  for (int i = 0; i < HEADERS; i++) {
    headers[i] = embedded_text(embedded_texts, "cuda_headers.inc");
  }
  NvrtcProgram program;
  NvrtcResult result =
      build == BUILD_GENERATED
          ? compiler.api.nvrtcCreateProgram(&program, text, "kernel.cu", 0, NULL, NULL)
          : compiler.api.nvrtcCreateProgram(&program, text, "program.cu", HEADERS, headers, header_names);
  if (result != 0) {
    return FAIL(error, STATUS_FAILED, "nvrtcCreateProgram failed: %s",
                compiler.api.nvrtcGetErrorString(result));
  }
  Options options;
  choose_options(capability, build, &options);
  if (build == BUILD_GENERATED && strstr(text, "\n#line ")) {
    options.list[options.count++] = "-lineinfo";
  }
  Status status = compile_program(program, &options, error, outputs);
  compiler.api.nvrtcDestroyProgram(&program);
  return status;
}

Status cuda_compile(int capability, const char *text, size_t length, Message *error, void **binary,
                    size_t *size) {
  char *terminated = string_copy_prefix(text, length);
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
