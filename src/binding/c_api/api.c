// The functions of luagpu.h that copy, describe and adopt, and how all of them keep errors from the host.
#include "binding/c_api/api.h"

#include "binding/arguments.h"
#include "binding/arrays/composite.h"
#include "binding/arrays/exposure.h"
#include "binding/devices/devices.h"
#include "binding/devices/streams.h"
#include "binding/module.h"

#include <string.h>

#define SAME_NUMBER(public, own) _Static_assert((int)(public) == (int)(own), #public " is " #own);
#define SAME_DTYPE(name) SAME_NUMBER(LUAGPU_##name, DTYPE_##name)
#define EACH_DTYPE(X) X(F64) X(F32) X(I64) X(I32) X(I16) X(I8) X(U32) X(U16) X(U8) X(BOOL)
EACH_DTYPE(SAME_DTYPE)
SAME_NUMBER(LUAGPU_CUDA, BACKEND_CUDA)
SAME_NUMBER(LUAGPU_OPENCL, BACKEND_OPENCL)
SAME_NUMBER(LUAGPU_LUA, BACKEND_LUA)
SAME_NUMBER(LUAGPU_MAX_RANK, MAX_RANK)

typedef struct {
  ApiBody *body;
  void *request;
} ApiCall;

// (value, call)
static int run_call(lua_State *L) {
  const ApiCall *call = lua_touserdata(L, 2);
  Context *context = module_push(L);
  lua_settop(L, 1);
  call->body(L, context_enter(L, context), call->request);
  return 1;
}

int api_call(lua_State *L, int index, ApiBody *body, void *request, bool has_result) {
  if (!lua_checkstack(L, 3)) {
    lua_pushliteral(L, "not enough memory"); // which every state has ready, so this cannot raise
    return LUA_ERRMEM;
  }
  if (index == 0) {
    lua_pushnil(L);
  } else {
    lua_pushvalue(L, index);
  }
  lua_pushcfunction(L, run_call);
  lua_insert(L, -2);
  lua_pushlightuserdata(L, &(ApiCall){body, request});
  return lua_pcall(L, 2, has_result, 0);
}

// Arguments

static Dtype check_host_dtype(lua_State *L, luagpu_dtype dtype) {
  if ((unsigned)dtype >= DTYPE_NONE) {
    raise_error(L, "%d is not a luagpu_dtype", (int)dtype);
  }
  return (Dtype)dtype;
}

Dtype check_host_layout(lua_State *L, const HostLayout *layout, Shape *shape) {
  if (layout->rank < 1 || layout->rank > MAX_RANK) {
    raise_error(L, "a shape has 1 to %d dimensions, got %d", MAX_RANK, layout->rank);
  }
  check_host_pointer(L, layout->shape, "shape");
  shape->rank = layout->rank;
  for (int axis = 0; axis < shape->rank; axis++) {
    shape->extent[axis] = layout->shape[axis];
    if (shape->extent[axis] < 0) {
      raise_error(L, "a shape is a list of counts, and %I is not a count", (lua_Integer)shape->extent[axis]);
    }
  }
  count_shape(L, shape);
  return check_host_dtype(L, layout->dtype);
}

void check_host_flags(lua_State *L, unsigned flags, unsigned known) {
  if (flags & ~known) {
    raise_error(L, "the flags %I mean nothing here", (lua_Integer)(flags & ~known));
  }
}

void check_host_pointer(lua_State *L, const void *pointer, const char *name) {
  if (!pointer) {
    raise_error(L, "'%s' is NULL", name);
  }
}

Array *check_host_array(lua_State *L, Context *context) {
  if (composite_test(L, context, 1)) {
    raise_error(L,
                "expected an array of a plain dtype, with rows of one length; of records, take each field");
  }
  Array *array = array_test(L, context, 1);
  if (!array) {
    raise_error(L, "expected an array, got %s", push_value_text(L, 1));
  }
  return array;
}

Device *chosen_device(const Context *context) {
  return context->scope ? context->scope->device : context->device;
}

// Host memory

typedef struct {
  HostLayout layout;
  const void *elements;
} PushRequest;

static void push_array(lua_State *L, Context *context, void *data) {
  const PushRequest *request = data;
  Shape shape;
  Dtype dtype = check_host_layout(L, &request->layout, &shape);
  if (shape.count > 0) {
    check_host_pointer(L, request->elements, "elements");
  }
  Content *content = array_content(array_push(L, context, context_device(L, context), dtype, &shape));
  content_upload(L, context, content, 0, shape.count, request->elements);
  // CUDA reads page-locked memory later, and the host's may be that.
  if (device_info(content->device)->backend == BACKEND_CUDA) {
    context_check(L, context, device_wait_for_queue(content->device));
  }
}

int luagpu_push_array(lua_State *L, luagpu_dtype dtype, int rank, const int64_t *shape,
                      const void *elements) {
  return api_call(L, 0, push_array, &(PushRequest){{dtype, rank, shape}, elements}, true);
}

typedef struct {
  luagpu_dtype dtype;
  size_t count;
  void *elements;
} ReadRequest;

static void read_array(lua_State *L, Context *context, void *data) {
  const ReadRequest *request = data;
  Dtype dtype = check_host_dtype(L, request->dtype);
  const Array *array = check_host_array(L, context);
  Content *content = array_content(array);
  if (content->dtype != dtype || (uint64_t)array->count != request->count) {
    raise_error(L, "expected an array of %I %s elements, got %I of %s", (lua_Integer)request->count,
                dtype_info[dtype].name, (lua_Integer)array->count, dtype_info[content->dtype].name);
  }
  if (array->count > 0) {
    check_host_pointer(L, request->elements, "elements");
  }
  content_download(L, context, content, array->offset, array->count, request->elements);
}

int luagpu_read(lua_State *L, int index, luagpu_dtype dtype, size_t count, void *elements) {
  return api_call(L, index, read_array, &(ReadRequest){dtype, count, elements}, false);
}

static void describe(lua_State *L, Context *context, void *data) {
  check_host_pointer(L, data, "info");
  const Array *array = check_host_array(L, context);
  const Content *content = array_content(array);
  luagpu_info *info = data;
  *info = (luagpu_info){.dtype = (luagpu_dtype)content->dtype,
                        .rank = array->rank,
                        .count = (size_t)array->count,
                        .bytes = content_bytes(content, array->count),
                        .backend = (luagpu_backend)device_info(content->device)->backend,
                        .device = device_number_of(content->device),
                        .flags = content->exposure && content->exposure->is_read_only ? LUAGPU_READ_ONLY : 0};
  memcpy(info->shape, array->extent, (size_t)array->rank * sizeof(int64_t));
}

int luagpu_describe(lua_State *L, int index, luagpu_info *info) {
  return api_call(L, index, describe, info, false);
}

static void synchronize(lua_State *L, Context *context, void *unused) {
  (void)unused;
  finish_all_work(L, context);
}

int luagpu_sync(lua_State *L) {
  return api_call(L, 0, synchronize, NULL, false);
}

// Queues

typedef struct {
  Backend backend;
  HostQueue queue;
} QueueRequest;

static void adopt(lua_State *L, Context *context, void *data) {
  const QueueRequest *request = data;
  Device *device = NULL;
  context_check(L, context, runtime_adopt(context->runtime, request->backend, request->queue, &device));
  context->device = device;
}

int luagpu_adopt_opencl(lua_State *L, struct _cl_context *context, struct _cl_command_queue *queue) {
  return api_call(L, 0, adopt, &(QueueRequest){BACKEND_OPENCL, {context, queue}}, false);
}

int luagpu_adopt_cuda(lua_State *L, struct CUctx_st *context, struct CUstream_st *stream) {
  return api_call(L, 0, adopt, &(QueueRequest){BACKEND_CUDA, {context, stream}}, false);
}

static void get_queue(lua_State *L, Context *context, void *data) {
  QueueRequest *request = data;
  Device *device = NULL;
  context_check(L, context,
                runtime_host_device(context->runtime, request->backend, chosen_device(context), &device));
  context_check(L, context, device_host_queue(device, &request->queue));
  context->device = context->device ? context->device : device;
}

int luagpu_get_opencl(lua_State *L, struct _cl_context **context, struct _cl_command_queue **queue) {
  QueueRequest request = {BACKEND_OPENCL};
  int status = api_call(L, 0, get_queue, &request, false);
  SET_OUTPUT(context, request.queue.context);
  SET_OUTPUT(queue, request.queue.queue);
  return status;
}

int luagpu_get_cuda(lua_State *L, struct CUctx_st **context, struct CUstream_st **stream) {
  QueueRequest request = {BACKEND_CUDA};
  int status = api_call(L, 0, get_queue, &request, false);
  SET_OUTPUT(context, request.queue.context);
  SET_OUTPUT(stream, request.queue.queue);
  return status;
}
