// Calling a vendor's library on arrays.
#include "binding/arrays/array.h"
#include "binding/module.h"
#include "runtime/fourier.h"
#include "runtime/gemm.h"

#include <limits.h>

static bool is_ready(const Array *array, bool is_written) {
  const Content *content = array_content(array);
  return content_is_prepared(content) && (!is_written || content->holders == 1);
}

// Starts again after each step, since a finalizer may have used the arrays meanwhile.
static void prepare_operands(lua_State *L, Context *context, Array *const *arrays, int input_count,
                             int count) {
  for (int i = 0; i < count;) {
    if (is_ready(arrays[i], i >= input_count)) {
      i++;
      continue;
    }
    if (i < input_count) {
      array_prepare(L, context, arrays[i]);
    } else {
      array_make_writable(L, context, arrays[i]);
    }
    i = 0;
  }
}

// The operands are the `count` arrays at the bottom of the stack, none of them empty. The first `input_count`
// are read, and their faults pass to the rest, which are written. `name` is the command's in a profile.
static void vendor_call(lua_State *L, Context *context, const VendorRoutine *routine, const char *name,
                        int input_count, int count, const void *parameters) {
  Array *arrays[MAX_OPERANDS];
  Device *device = array_content(array_require(L, context, 1, name))->device;
  for (int i = 0; i < count; i++) {
    arrays[i] = array_require(L, context, i + 1, name);
    luaL_argcheck(L, array_content(arrays[i])->device == device, i + 1, "on another device");
  }
  prepare_operands(L, context, arrays, input_count, count);
  LaunchArgument operands[MAX_OPERANDS];
  Verdict *parents[MAX_OPERANDS];
  for (int i = 0; i < count; i++) {
    const Content *content = array_content(arrays[i]);
    size_t size = (size_t)dtype_info[content->dtype].size;
    operands[i] = (LaunchArgument){content->buffer, (size_t)arrays[i]->offset * size,
                                   .only_reads = i < input_count, .bytes = (size_t)arrays[i]->count * size};
    parents[i] = content->verdict;
  }
  Verdict *verdict = NULL;
  context_check(L, context, verdict_new(device, parents, count, NULL, NULL, &verdict));
  context->launching_entry = name;
  Status status = vendor_run(device, routine, operands, count, parameters);
  context->launching_entry = NULL;
  for (int i = input_count; i < count; i++) {
    content_note_write(array_content(arrays[i]), verdict_retain(verdict));
  }
  verdict_release(verdict);
  context_check(L, context, status);
}

// (array, name [, does_not_pay]): whether to use that library on its device.
static int has_library(lua_State *L) {
  Context *context = context_get(L);
  Device *device = array_content(array_require(L, context, 1, "has_library"))->device;
  const Vendor *vendor = vendor_named(luaL_checkstring(L, 2));
  luaL_argcheck(L, vendor, 2, "no such library");
  bool is_wanted = !lua_toboolean(L, 3) || *runtime_vendor_policy(context->runtime) == VENDORS_ALWAYS;
  lua_pushboolean(L, is_wanted && vendor_is_ready(device, vendor));
  return 1;
}

static const Array *check_matrix(lua_State *L, Context *context, int index, Dtype dtype) {
  const Array *array = array_require(L, context, index, "gemm");
  luaL_argcheck(L, array->rank == 2 && array_content(array)->dtype == dtype && array->count > 0, index,
                "not such a matrix as the library takes");
  return array;
}

// cuBLAS takes each extent as an int. CLBlast indexes with ints, also a buffer that holds all three, padded.
static bool is_within_reach(const Array *matrix, bool is_cuda) {
  enum { PADDING = 256, MATRICES = 3 };
  double rows = (double)matrix->extent[0], columns = (double)matrix->extent[1];
  return is_cuda ? rows <= INT_MAX && columns <= INT_MAX
                 : MATRICES * ((double)matrix->offset + (rows + PADDING) * (columns + PADDING)) <= INT_MAX;
}

// (left, right, product [, workspace]): false if they are too large for the library. The matrices are of one
// float type. The workspace is bytes, for cuBLAS.
static int multiply(lua_State *L) {
  Context *context = context_get(L);
  const Content *first = array_content(array_require(L, context, 1, "gemm"));
  Dtype dtype = first->dtype == DTYPE_F64 ? DTYPE_F64 : DTYPE_F32;
  bool is_cuda = device_info(first->device)->backend == BACKEND_CUDA;
  const Array *left = check_matrix(L, context, 1, dtype), *right = check_matrix(L, context, 2, dtype),
              *product = check_matrix(L, context, 3, dtype);
  luaL_argcheck(L,
                left->extent[1] == right->extent[0] && left->extent[0] == product->extent[0] &&
                    right->extent[1] == product->extent[1],
                3, "the shapes do not match");
  if (!is_within_reach(left, is_cuda) || !is_within_reach(right, is_cuda) ||
      !is_within_reach(product, is_cuda)) {
    lua_pushboolean(L, false);
    return 1;
  }
  Gemm gemm = {(int)left->extent[0], (int)left->extent[1], (int)right->extent[1], dtype == DTYPE_F64};
  if (is_cuda) {
    gemm.workspace_bytes = (size_t)array_require(L, context, 4, "gemm")->count;
    vendor_call(L, context, &cublas_gemm, "matmul (cuBLAS)", GEMM_PRODUCT, GEMM_WORKSPACE + 1, &gemm);
  } else {
    vendor_call(L, context, &clblast_gemm, "matmul (CLBlast)", GEMM_PRODUCT, GEMM_PRODUCT + 1, &gemm);
  }
  lua_pushboolean(L, true);
  return 1;
}

// For the array at 1, whose dtype is the parts', and the rows and columns at `index`.
static bool prepare_fourier(lua_State *L, int index, Fourier *fourier, size_t *work_bytes) {
  const Content *content = array_content(array_require(L, context_get(L), 1, "fft"));
  *fourier =
      (Fourier){luaL_checkinteger(L, index), luaL_checkinteger(L, index + 1), content->dtype == DTYPE_F64};
  luaL_argcheck(L, dtype_is_float(content->dtype) && fourier->rows > 0 && fourier->columns > 0, 1,
                "not such an array as the library takes");
  return cufft_prepare(content->device, fourier, work_bytes);
}

// (like, rows, columns): the bytes of work area that cuFFT needs; nothing if it cannot do the transform.
static int plan_fourier(lua_State *L) {
  Fourier fourier;
  size_t work_bytes;
  if (!prepare_fourier(L, 2, &fourier, &work_bytes)) {
    return 0;
  }
  lua_pushinteger(L, (lua_Integer)work_bytes);
  return 1;
}

// (interleaved parts, work area, rows, columns). It plans again, since a finalizer may have displaced the
// plan.
static int transform_in_place(lua_State *L) {
  Context *context = context_get(L);
  Fourier fourier;
  size_t work_bytes = 0;
  prepare_fourier(L, 3, &fourier, &work_bytes);
  luaL_argcheck(L,
                array_require(L, context, 1, "fft")->count / 2 / fourier.rows >= fourier.columns &&
                    (size_t)array_require(L, context, 2, "fft")->count >= work_bytes,
                1, "too short for the transform");
  vendor_call(L, context, &cufft_forward, "fft (cuFFT)", 0, FOURIER_WORK_AREA + 1, &fourier);
  return 0;
}

const luaL_Reg vendor_functions[] = {
    {"has_library", has_library},         {"gemm", multiply}, {"fft_plan", plan_fourier},
    {"fft_in_place", transform_in_place}, {NULL, NULL},
};
