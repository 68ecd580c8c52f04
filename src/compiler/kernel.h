// A compiled kernel, and the places where it can fault.
#ifndef LUAGPU_KERNEL_H
#define LUAGPU_KERNEL_H

#include "compiler/dtype.h"
#include "compiler/job.h"

typedef struct Chain Chain;

typedef enum { DIALECT_CUDA, DIALECT_OPENCL } Dialect;

typedef struct {
  Dialect dialect;
  int warp_size;
  int max_argument_bytes;
  bool is_gpu, has_fp64;
} Target;

typedef enum { DETAIL_NONE, DETAIL_RANGE, DETAIL_INTEGER, DETAIL_F32, DETAIL_F64, DETAIL_HOLES } SiteDetail;

// With DETAIL_HOLES the values go in holes in the text: HOLE_START; i, s or d for an integer, an f32 or an
// f64; what follows the % of a format, if there is one; HOLE_END.
enum { HOLE_START = 1, HOLE_END = 2, MAX_FORMAT_FLAGS = 6 };

// A place that can fault. Its message is `text`, then the detail: an index with the first and last
// that are valid, or a number.
typedef struct {
  Position position;
  int caller; // the argument that holds the position when `position` has no source
  const char *text;
  SiteDetail detail;
} Site;

// How the host fills in one of a kernel's parameters.
typedef struct {
  int argument; // of the chain
  IrType type;
  bool is_narrow;  // an integer or boolean of 4 bytes
  bool is_spilled; // goes in the next 8-byte cell of the spill buffer instead
} Parameter;

// The kernel takes its parameters, then the spill buffer if any is spilled, then a fault slot if it has
// sites. Site k is reported as k + 1.
typedef struct {
  Arena arena;
  int holders;
  Text text;
  const Parameter *parameters;
  const Site *sites;
  int parameter_count, spilled_count, site_count;
  // Of an elementwise kernel for a GPU. On a CPU each thread is a group, and takes one chunk.
  int threads, elements_per_thread;
  bool has_loops; // in the users' functions
} Kernel;

typedef enum { TEXT_PLAIN, TEXT_WITH_LINES, TEXT_IR } TextStyle;

// Returns a kernel with one holder, or NULL with the refusal in the job.
Kernel *compile_kernel(Job *job, const Chain *chain, const Target *target, TextStyle style);
// Takes NULL.
void kernel_release(Kernel *kernel);

#endif
