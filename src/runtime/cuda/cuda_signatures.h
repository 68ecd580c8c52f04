// Compiles hand-written CUDA C, and asks the compiler for the signatures of its kernels.
#ifndef LUAGPU_CUDA_SIGNATURES_H
#define LUAGPU_CUDA_SIGNATURES_H

#include "runtime/programs/signatures.h"

Status cuda_compile_module(int capability, const char *text, Message *error, Compiled *compiled);

#endif
