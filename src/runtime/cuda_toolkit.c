#include "runtime/cuda_toolkit.h"

#include "runtime/system.h"

#include <stdio.h>

#define PIP_FOLDERS "/lib/python3*/{site,dist}-packages/nvidia/{cu[0-9]*,cuda_nvrtc,cublas,cufft}/lib"

// Where installers put them, outside the loader's path: a pattern, under a variable's value if one is named.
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

void *cuda_toolkit_open(const char *name, char path[PATH_MAX]) {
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
