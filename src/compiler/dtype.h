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

enum { PACK_BYTES = 16 }; // of the widest access

typedef enum { IR_VOID, IR_BOOL, IR_INT, IR_F32, IR_F64, IR_MEMORY, IR_PACK } IrType;

// An f32 is held as the double of the same value, a boolean as 0 or 1.
typedef union {
  int64_t integer;
  double real;
} Scalar;

typedef struct {
  int64_t low, high;
} Range;

static inline Range dtype_range(Dtype dtype) {
  return (Range){dtype_info[dtype].min, dtype_info[dtype].max};
}

#endif
