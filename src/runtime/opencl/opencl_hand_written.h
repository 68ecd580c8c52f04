// What OpenCL needs for hand-written programs alone.
#ifndef LUAGPU_OPENCL_HAND_WRITTEN_H
#define LUAGPU_OPENCL_HAND_WRITTEN_H

#include "runtime/opencl/opencl_loader.h"

// opencl_signatures.c

// `program` was built from `text` with -cl-kernel-arg-info.
cl_int opencl_write_signatures(cl_context context, const OpenclDevice *device, cl_program program,
                               const char *text, FILE *signatures);

// opencl_entry.c

// The sub-buffers of one launch, to be released once it is queued.
typedef struct {
  int count;
  cl_mem items[LAUNCH_MAX_ARGUMENTS];
} Windows;

// Before any argument is set.
cl_int opencl_entry_limits(const OpenclDevice *device, cl_kernel kernel, EntryLimits *limits);
cl_int opencl_set_entry_arguments(cl_kernel kernel, const KernelArgument *arguments, int count,
                                  Windows *windows);

#endif
