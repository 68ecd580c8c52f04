// A host's own use of a device, through OpenCL or CUDA. A failure ends the program.
#ifndef SPEC_PLATFORM_H
#define SPEC_PLATFORM_H

#include "host.h"

// `memory` is a cl_mem or a device pointer. All but `read` and `write` only queue their work.
typedef struct {
  // Makes `context` and `queue`, on the device of that name.
  void (*open)(const char *name);
  void *(*new_queue)(int is_out_of_order);
  void (*free_queue)(void *queue);
  // `kind` is NULL, or for OpenCL "read-only", "write-only", "sub-buffer" or "misaligned".
  void *(*allocate)(size_t bytes, const char *kind);
  void (*free)(void *memory);
  void (*read)(void *memory, size_t offset, size_t bytes, void *target);
  void (*write)(void *memory, size_t offset, size_t bytes, const void *source);
  void (*fill)(void *memory, size_t offset, size_t count, int32_t value);
  // The queue's later work waits until `resume`.
  void (*hold)(void);
  void (*resume)(void);
  // Whether the library has refrained from leaving the host's CUDA context current.
  int (*is_undisturbed)(void);
  void *context, *queue;
} Platform;

extern Platform opencl_platform, cuda_platform;

#endif
