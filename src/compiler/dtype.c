#include "compiler/dtype.h"

#include <string.h>

const DtypeInfo dtype_info[DTYPE_NONE] = {
    [DTYPE_F64] = {"f64", 8, 0, 0},
    [DTYPE_F32] = {"f32", 4, 0, 0},
    [DTYPE_I64] = {"i64", 8, INT64_MIN, INT64_MAX},
    [DTYPE_I32] = {"i32", 4, INT32_MIN, INT32_MAX},
    [DTYPE_I16] = {"i16", 2, INT16_MIN, INT16_MAX},
    [DTYPE_I8] = {"i8", 1, INT8_MIN, INT8_MAX},
    [DTYPE_U32] = {"u32", 4, 0, UINT32_MAX},
    [DTYPE_U16] = {"u16", 2, 0, UINT16_MAX},
    [DTYPE_U8] = {"u8", 1, 0, UINT8_MAX},
    [DTYPE_BOOL] = {"bool", 1, 0, 1},
};

Dtype dtype_named(const char *name) {
  Dtype dtype = 0;
  while (dtype < DTYPE_NONE && strcmp(dtype_info[dtype].name, name) != 0) {
    dtype++;
  }
  return dtype;
}
