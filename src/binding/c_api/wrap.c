// Arrays over the host's own device memory.
#include "binding/arrays/exposure.h"
#include "binding/c_api/api.h"

#include <stdlib.h>

// The collector cannot see what is waiting to be released, so it is run when that has grown by this much, and
// has doubled.
enum { UNCOLLECTED_BYTES = 256 << 20 };

static void collect_if_due(lua_State *L, Context *context) {
  uint64_t *survivors = &context->wrapped_survivors;
  *survivors = context->wrapped_bytes < *survivors ? context->wrapped_bytes : *survivors;
  if (context->wrapped_bytes > 2 * *survivors + UNCOLLECTED_BYTES && lua_gc(L, LUA_GCISRUNNING) == 1) {
    lua_gc(L, LUA_GCCOLLECT);
    *survivors = context->wrapped_bytes;
  }
}

static Placement find_placement(lua_State *L, Context *context, const WrapRequest *request, Dtype dtype,
                                int64_t count) {
  size_t size = (size_t)dtype_info[dtype].size;
  const HostMemory *memory = &request->memory;
  if (count > 0 && !memory->handle) {
    raise_error(L, "the memory is NULL");
  }
  bool has_offset = request->backend == BACKEND_OPENCL;
  if (count > 0 && (has_offset ? memory->offset : (uintptr_t)memory->handle) % size != 0) {
    raise_error(L, "the %s is misaligned: for %s it must be a multiple of %d",
                has_offset ? "offset" : "pointer", dtype_info[dtype].name, (int)size);
  }
  Placement place;
  Device *current = request->device ? request->device : chosen_device(context);
  context_check(L, context,
                runtime_find_placement(context->runtime, request->backend, current, *memory,
                                       (size_t)count * size, &place));
  return place;
}

void wrap_push(lua_State *L, Context *context, const WrapRequest *request) {
  Shape shape;
  Dtype dtype = check_host_layout(L, &request->layout, &shape);
  check_host_flags(L, request->flags, LUAGPU_READ_ONLY);
  Placement place = find_placement(L, context, request, dtype, shape.count);
  lender_open(L, context);
  collect_if_due(L, context);
  Array *array = array_push(L, context, place.device, dtype, &shape);
  Content *content = array_content(array);
  context_check(L, context, buffer_wrap(&place, &content->buffer));
  content->exposure = malloc(sizeof(Exposure));
  if (!content->exposure) {
    raise_out_of_memory(L);
  }
  *content->exposure = (Exposure){.context = context,
                                  .wrapped_bytes = request->release ? place.bytes : 0,
                                  .is_wrapped = true,
                                  .is_read_only = place.is_read_only || request->flags & LUAGPU_READ_ONLY,
                                  .first = (int64_t)place.lead / dtype_info[dtype].size};
  context->wrapped_bytes += content->exposure->wrapped_bytes;
  content->holders += content->exposure->is_read_only;
  array->offset = content->exposure->first;
  content->count += array->offset;
  buffer_set_release(content->buffer, request->release, request->data);
}

static void wrap(lua_State *L, Context *context, void *request) {
  wrap_push(L, context, request);
}

int luagpu_wrap_opencl(lua_State *L, struct _cl_mem *memory, size_t offset, luagpu_dtype dtype, int rank,
                       const int64_t *shape, unsigned flags, luagpu_release *release, void *data) {
  WrapRequest request = {BACKEND_OPENCL, {memory, offset}, {dtype, rank, shape}, flags, release, data};
  return api_call(L, 0, wrap, &request, true);
}

int luagpu_wrap_cuda(lua_State *L, void *pointer, luagpu_dtype dtype, int rank, const int64_t *shape,
                     unsigned flags, luagpu_release *release, void *data) {
  WrapRequest request = {BACKEND_CUDA, {pointer}, {dtype, rank, shape}, flags, release, data};
  return api_call(L, 0, wrap, &request, true);
}
