// The kernels of a hand-written program, as lines of text, which are cached with its binary:
//
//   kernel NAME SYMBOL
//   parameter SPACE IS_CONST SCALAR LANES BYTES ALIGNMENT [NAME]
//   skipped NAME REASON...
#ifndef LUAGPU_SIGNATURES_H
#define LUAGPU_SIGNATURES_H

#include "runtime/message.h"

#include <stdio.h>

typedef enum { SPACE_VALUE, SPACE_GLOBAL, SPACE_SHARED, SPACE_UNSUPPORTED } Space;

// X(our name, OpenCL's). The first is any other type, such as a struct.
// clang-format off
#define SCALAR_TYPES(X) \
  X(bytes, void) X(i8, char) X(u8, uchar) X(i16, short) X(u16, ushort) X(i32, int) X(u32, uint) \
  X(i64, long) X(u64, ulong) X(f16, half) X(f32, float) X(f64, double) X(boolean, bool)
// clang-format on

#define SCALAR_CONSTANT(ours, opencl) SCALAR_##ours,
typedef enum { SCALAR_TYPES(SCALAR_CONSTANT) SCALAR_COUNT } ScalarType;

// Of a pointer, all but the space describe what it points to.
typedef struct {
  Space space;
  bool is_const;
  ScalarType scalar;
  unsigned lanes;
  uint64_t bytes, alignment; // 0 if unknown
} ParameterType;

// What a driver makes of a source. Its receiver frees both, on failure too.
typedef struct {
  void *binary;
  size_t size;
  char *signatures;
  size_t length;
} Compiled;

void write_kernel(FILE *signatures, const char *name, const char *symbol);
void write_parameter(FILE *signatures, const ParameterType *type, const char *name);
void write_skipped(FILE *signatures, const char *name, const char *reason);
// Closes a stream of string_open_stream, which may be NULL, and gives `status` unless that fails.
Status close_text(FILE *stream, Status status, Message *error);

#endif
