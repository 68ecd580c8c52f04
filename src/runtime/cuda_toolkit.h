// Finding the libraries of NVIDIA's toolkit.
#ifndef LUAGPU_CUDA_TOOLKIT_H
#define LUAGPU_CUDA_TOOLKIT_H

#include <limits.h>

// Opens the file of this name from the loader's path, or from where an installer put it. NULL if there is
// none.
void *cuda_toolkit_open(const char *name, char path[PATH_MAX]);

#endif
