// The types that an array's elements can have.
#ifndef LUAGPU_DTYPE_H
#define LUAGPU_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  DTYPE_F64,
  DTYPE_F32,
  DTYPE_I64,
  DTYPE_I32,
  DTYPE_I16,
  DTYPE_I8,
  DTYPE_U32,
  DTYPE_U16,
  DTYPE_U8,
  DTYPE_BOOL, // one byte; anything but 0 is true
  DTYPE_NONE  // not given; also the number of dtypes
} Dtype;

typedef struct {
  const char *name;
  int size;
  int64_t min, max; // of an integer type
} DtypeInfo;

extern const DtypeInfo dtype_info[DTYPE_NONE];

static inline bool dtype_is_float(Dtype dtype) {
  return dtype == DTYPE_F64 || dtype == DTYPE_F32;
}

static inline bool dtype_is_integer(Dtype dtype) {
  return dtype >= DTYPE_I64 && dtype <= DTYPE_U8;
}

// DTYPE_NONE for an unknown name.
Dtype dtype_named(const char *name);

enum { MAX_RANK = 32 };

// What one cell of a captured sequence holds.
typedef enum { CELL_NIL, CELL_BOOLEAN, CELL_INTEGER, CELL_FLOAT, CELL_KINDS } CellKind;

// One table of a captured sequence, as the device reads it: key k, where 0 <= k - first < count, is row
// or cell number base + k - first.
typedef struct {
  int64_t base, first, count;
  int64_t length; // #t
} SequenceRow;

// What compiled code assumes of a captured table that it indexes at run time.
typedef struct {
  int depth;      // 1 for a table of numbers, 2 for a table of those ...
  unsigned kinds; // a bit for each CellKind among its cells
} SequenceLayout;

#endif
