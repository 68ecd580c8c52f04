// DLPack tensors: an import wraps, and an export lends.
#include "binding/c_api/dlpack.h"

#include "binding/arrays/exposure.h"
#include "binding/c_api/api.h"

static const uint8_t type_codes[DTYPE_NONE] = {
    [DTYPE_F64] = DLPACK_FLOAT, [DTYPE_F32] = DLPACK_FLOAT, [DTYPE_I64] = DLPACK_INT,
    [DTYPE_I32] = DLPACK_INT,   [DTYPE_I16] = DLPACK_INT,   [DTYPE_I8] = DLPACK_INT,
    [DTYPE_U32] = DLPACK_UINT,  [DTYPE_U16] = DLPACK_UINT,  [DTYPE_U8] = DLPACK_UINT,
    [DTYPE_BOOL] = DLPACK_BOOL,
};

#define NAME_OR_NULL(names, number) \
  ((size_t)(number) < sizeof(names) / sizeof *(names) ? (names)[number] : NULL)

// Importing

static luagpu_dtype check_type(lua_State *L, const Tensor *tensor) {
  for (int dtype = 0; dtype < DTYPE_NONE; dtype++) {
    if (tensor->code == type_codes[dtype] && tensor->bits == 8 * dtype_info[dtype].size &&
        tensor->lanes == 1) {
      return (luagpu_dtype)dtype;
    }
  }
  static const char *const names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const char *name = NAME_OR_NULL(names, tensor->code);
  raise_error(
      L,
      "the tensor's type, %s%d%s, is not supported: the types are float32 and 64, int8 to 64, uint8 to 32, "
      "and bool",
      name ? name : lua_pushfstring(L, "code %d with bits ", tensor->code), tensor->bits,
      tensor->lanes == 1 ? "" : lua_pushfstring(L, " in %d lanes", tensor->lanes));
}

static Backend check_device_type(lua_State *L, const Tensor *tensor) {
  switch (tensor->device_type) {
  case DLPACK_CPU:
  case DLPACK_CUDA_HOST:
    return BACKEND_LUA;
  case DLPACK_CUDA:
  case DLPACK_CUDA_MANAGED:
    return BACKEND_CUDA;
  case DLPACK_OPENCL:
    return BACKEND_OPENCL;
  default:
    break;
  }
  static const char *const names[] = {[7] = "kDLVulkan", "kDLMetal",  "kDLVPI",           "kDLROCM",
                                      "kDLROCMHost",     "kDLExtDev", [14] = "kDLOneAPI", "kDLWebGPU",
                                      "kDLHexagon",      "kDLMAIA"};
  const char *name = NAME_OR_NULL(names, tensor->device_type);
  raise_error(L, "the tensor's device, %s, is not supported: it must be CUDA, OpenCL or the CPU",
              name ? name : lua_pushfstring(L, "type %d", (int)tensor->device_type));
}

// No step is ever taken along an axis of one element, so its stride may be anything.
static void check_strides(lua_State *L, const Tensor *tensor, const Shape *shape) {
  int64_t wanted = 1;
  for (int axis = tensor->ndim; tensor->strides && shape->count > 0 && axis-- > 0;
       wanted *= shape->extent[axis]) {
    if (shape->extent[axis] != 1 && tensor->strides[axis] != wanted) {
      raise_error(
          L,
          "the tensor's strides are not supported: strides[%d] is %I, and would be %I if it were contiguous "
          "and row-major",
          axis, (lua_Integer)tensor->strides[axis], (lua_Integer)wanted);
    }
  }
}

static void import(lua_State *L, Context *context, const Tensor *tensor, WrapRequest request) {
  static const int64_t one = 1;
  request.backend = check_device_type(L, tensor);
  request.layout = tensor->ndim == 0 ? (HostLayout){check_type(L, tensor), 1, &one}
                                     : (HostLayout){check_type(L, tensor), tensor->ndim, tensor->shape};
  Shape shape;
  check_host_layout(L, &request.layout, &shape);
  check_strides(L, tensor, &shape);
  request.memory = request.backend == BACKEND_OPENCL || !tensor->data
                       ? (HostMemory){tensor->data, tensor->byte_offset}
                       : (HostMemory){(char *)tensor->data + tensor->byte_offset};
  if (shape.count == 0 && request.backend == BACKEND_CUDA) {
    const char *id = lua_pushfstring(L, "cuda:%d", (int)tensor->device_id);
    context_check(L, context, runtime_find_device(context->runtime, id, &request.device));
  }
  wrap_push(L, context, &request);
}

static void delete_legacy(void *data) {
  LegacyTensor *managed = data;
  managed->deleter(managed);
}

static void import_legacy(lua_State *L, Context *context, void *data) {
  LegacyTensor *managed = data;
  check_host_pointer(L, managed, "tensor");
  import(L, context, &managed->tensor,
         (WrapRequest){.release = managed->deleter ? delete_legacy : NULL, .data = managed});
}

int luagpu_import_dlpack(lua_State *L, struct DLManagedTensor *tensor) {
  return api_call(L, 0, import_legacy, tensor, true);
}

static void delete_versioned(void *data) {
  VersionedTensor *managed = data;
  managed->deleter(managed);
}

static void import_versioned(lua_State *L, Context *context, void *data) {
  VersionedTensor *managed = data;
  check_host_pointer(L, managed, "tensor");
  if (managed->major != DLPACK_MAJOR) {
    raise_error(L, "the tensor's version, %I.%I, is not supported: it must be %d.x",
                (lua_Integer)managed->major, (lua_Integer)managed->minor, DLPACK_MAJOR);
  }
  import(L, context, &managed->tensor,
         (WrapRequest){.flags = managed->flags & DLPACK_READ_ONLY ? LUAGPU_READ_ONLY : 0,
                       .release = managed->deleter ? delete_versioned : NULL,
                       .data = managed});
}

int luagpu_import_dlpack_versioned(lua_State *L, struct DLManagedTensorVersioned *tensor) {
  return api_call(L, 0, import_versioned, tensor, true);
}

// Exporting

// It lives in its loan.
typedef struct {
  union {
    LegacyTensor legacy;
    VersionedTensor versioned;
  };
  int64_t shape_and_strides[];
} Export;

typedef struct {
  bool is_versioned;
  unsigned flags;
  const void *output;
  Export *export;
} ExportRequest;

static void end_legacy(LegacyTensor *self) {
  luagpu_end_loan(self->manager);
}

static void end_versioned(VersionedTensor *self) {
  luagpu_end_loan(self->manager);
}

static Tensor describe(const Array *array, HostMemory memory, Export *export) {
  static const int32_t device_types[] = {
      [BACKEND_CUDA] = DLPACK_CUDA, [BACKEND_OPENCL] = DLPACK_OPENCL, [BACKEND_LUA] = DLPACK_CPU};
  const Content *content = array_content(array);
  Tensor tensor = {.data = memory.handle,
                   .device_type = device_types[device_info(content->device)->backend],
                   .device_id = device_number_of(content->device),
                   .ndim = array->rank,
                   .code = type_codes[content->dtype],
                   .bits = (uint8_t)(8 * dtype_info[content->dtype].size),
                   .lanes = 1,
                   .shape = export->shape_and_strides,
                   .strides = export->shape_and_strides + array->rank,
                   .byte_offset = memory.offset};
  int64_t stride = 1;
  for (int axis = array->rank; axis-- > 0; stride *= array->extent[axis] ? array->extent[axis] : 1) {
    tensor.shape[axis] = array->extent[axis];
    tensor.strides[axis] = stride;
  }
  return tensor;
}

static void export_array(lua_State *L, Context *context, void *data) {
  ExportRequest *request = data;
  check_host_pointer(L, request->output, "tensor");
  Array *array = check_host_array(L, context);
  const Exposure *exposure = array_content(array)->exposure;
  bool is_read_only = exposure && exposure->is_read_only;
  if (is_read_only && !request->is_versioned) {
    raise_error(
        L, "the array is read-only, which only a versioned tensor can say: export one of those, or a copy");
  }
  HostMemory memory;
  size_t bytes = sizeof(Export) + 2 * (size_t)array->rank * sizeof(int64_t);
  luagpu_loan *loan = loan_new(L, context, array, request->flags, bytes, &memory);
  Export *export = request->export = loan_extra(loan);
  Tensor tensor = describe(array, memory, export);
  if (request->is_versioned) {
    export->versioned = (VersionedTensor){
        DLPACK_MAJOR, DLPACK_MINOR, loan, end_versioned, is_read_only ? DLPACK_READ_ONLY : 0, tensor};
  } else {
    export->legacy = (LegacyTensor){tensor, loan, end_legacy};
  }
}

int luagpu_export_dlpack(lua_State *L, int index, unsigned flags, struct DLManagedTensor **tensor) {
  ExportRequest request = {false, flags, tensor};
  int status = api_call(L, index, export_array, &request, false);
  SET_OUTPUT(tensor, request.export ? &request.export->legacy : NULL);
  return status;
}

int luagpu_export_dlpack_versioned(lua_State *L, int index, unsigned flags,
                                   struct DLManagedTensorVersioned **tensor) {
  ExportRequest request = {true, flags, tensor};
  int status = api_call(L, index, export_array, &request, false);
  SET_OUTPUT(tensor, request.export ? &request.export->versioned : NULL);
  return status;
}
