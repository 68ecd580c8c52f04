// Compiling CUDA C with NVRTC.
#ifndef LUAGPU_CUDA_COMPILER_H
#define LUAGPU_CUDA_COMPILER_H

#include "runtime/message.h"

// Loads the newest NVRTC whose output a driver of this major version can run. To be called once.
void cuda_compiler_load(int driver_major);
// Changes to an older one, if only that still supports this compute capability. Comes before any compilation.
void cuda_compiler_reach(int capability);
// Its version and where it was found, or why there is none.
const char *cuda_compiler_report(void);
// Why it cannot compile for a compute capability (90 for 9.0), or NULL if it can.
const char *cuda_compiler_obstacle(int capability);
// Writes the version and options that a binary for this capability is built with.
void cuda_compiler_identify(int capability, char *text, size_t capacity);
// Gives machine code, or PTX for a device newer than the compiler. The caller frees it.
Status cuda_compile(int capability, const char *text, size_t length, Message *error, void **binary,
                    size_t *size);
// With the compiler's own arithmetic, and the usual headers. Gives PTX, and a binary too unless that is NULL.
Status cuda_compile_hand_written(int capability, const char *text, Message *error, char **ptx, void **binary,
                                 size_t *size);

#endif
