#include "binding/arrays/array.h"

#include "binding/arrays/composite.h"
#include "binding/arrays/exposure.h"
#include "binding/marshal/marshal.h"

#include <stdlib.h>
#include <string.h>

struct Retired {
  Retired *next;
  Content *content;
};

static void release_retired(Storage *storage) {
  while (storage->retired) {
    Retired *retired = storage->retired;
    storage->retired = retired->next;
    content_release(retired->content);
    free(retired);
  }
}

static bool is_read_only(const Content *content) {
  return content->exposure && content->exposure->is_read_only;
}

static void storage_free(Storage *storage) {
  *storage->link = storage->next;
  if (storage->next) {
    storage->next->link = storage->link;
  }
  release_retired(storage);
  storage->content->holders -= is_read_only(storage->content);
  content_release(storage->content);
  free(storage);
}

void array_shape(const Array *array, Shape *shape) {
  shape->rank = array->rank;
  shape->count = array->count;
  memcpy(shape->extent, array->extent, (size_t)array->rank * sizeof(int64_t));
}

bool array_has_shape(const Array *array, const Shape *shape) {
  return array->rank == shape->rank &&
         memcmp(array->extent, shape->extent, (size_t)array->rank * sizeof(int64_t)) == 0;
}

static Array *push_without_storage(lua_State *L, Context *context, const Shape *shape) {
  Array *array = lua_newuserdatauv(L, sizeof(Array) + (size_t)shape->rank * sizeof(int64_t), 0);
  *array = (Array){.count = shape->count, .rank = shape->rank};
  for (int axis = 0; axis < shape->rank; axis++) {
    array->extent[axis] = shape->extent[axis];
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, context->array_metatable_ref);
  lua_setmetatable(L, -2);
  return array;
}

Array *array_push(lua_State *L, Context *context, Device *device, Dtype dtype, const Shape *shape) {
  Array *array = push_without_storage(L, context, shape);
  Storage *storage = malloc(sizeof(Storage));
  Content *content = storage ? content_new(device, dtype, shape->count) : NULL;
  if (!content) {
    free(storage);
    raise_out_of_memory(L);
  }
  *storage = (Storage){.views = 1, .content = content, .next = context->storages, .link = &context->storages};
  if (storage->next) {
    storage->next->link = &storage->next;
  }
  context->storages = array->storage = storage;
  return array;
}

Array *array_push_view(lua_State *L, Context *context, const Array *array, int64_t offset,
                       const Shape *shape) {
  Array *view = push_without_storage(L, context, shape);
  view->storage = array->storage;
  view->storage->views++;
  view->offset = array->offset + offset;
  return view;
}

void storage_release(Storage *storage) {
  if (--storage->views == 0) {
    storage_free(storage);
  }
}

void array_release(Array *array) {
  Storage *storage = array->storage;
  array->storage = NULL;
  if (storage) {
    storage_release(storage);
  }
}

void array_release_all(Context *context) {
  for (Storage *storage = context->storages, *next; storage; storage = next) {
    next = storage->next;
    storage_free(storage);
  }
}

Array *array_identify(lua_State *L, Context *context, int index) {
  Array *array = lua_touserdata(L, index);
  if (!array || !lua_getmetatable(L, index)) {
    return NULL;
  }
  bool ours = lua_topointer(L, -1) == context->array_metatable;
  lua_pop(L, 1);
  return ours ? array : NULL;
}

Array *array_test(lua_State *L, Context *context, int index) {
  Array *array = array_identify(L, context, index);
  if (array && array_is_freed(array)) {
    raise_error(L, "attempt to use an array that was freed");
  }
  return array;
}

void array_test_stack(lua_State *L, Context *context) {
  for (int index = lua_gettop(L); index > 0; index--) {
    array_test(L, context, index);
    composite_test(L, context, index);
  }
}

Array *array_check(lua_State *L, Context *context, int index, Device *device, bool single) {
  Array *array = array_test(L, context, index);
  if (array) {
    return array;
  }
  if (!lua_istable(L, index)) {
    raise_error(L, "expected an array or a table, got %s", push_value_text(L, index));
  }
  index = lua_absindex(L, index);
  array = table_upload(L, context, index, device, DTYPE_NONE, single);
  lua_replace(L, index);
  return array;
}

Array *array_require(lua_State *L, Context *context, int index, const char *operation) {
  Array *array = array_test(L, context, index);
  if (!array) {
    raise_error(L, "%s: expected an array, got %s", operation, push_value_text(L, index));
  }
  return array;
}

Content *array_prepare(lua_State *L, Context *context, Array *array) {
  // More than once only if a finalizer writes to the array meanwhile.
  while (!content_is_prepared(array_content(array))) {
    content_prepare(L, context, array_content(array));
  }
  return array_content(array);
}

static void replace_content(lua_State *L, Array *array, Content *content) {
  Storage *storage = array->storage;
  Content *old = storage->content;
  bool is_finalizer = inside_finalizer(L);
  if (is_finalizer) {
    Retired *retired = malloc(sizeof(Retired));
    if (!retired) {
      raise_out_of_memory(L);
    }
    *retired = (Retired){storage->retired, old};
    storage->retired = retired;
  }
  storage->content = content_retain(content);
  if (storage->is_pinned && old != content) {
    content_pass_pinning(old, content);
  }
  if (old->exposure) {
    exposure_pass(old, content);
  }
  if (!is_finalizer) {
    content_release(old);
    release_retired(storage);
  }
}

void array_share_content(lua_State *L, Array *array, Content *content) {
  if (content->exposure || array_content(array)->exposure) {
    exposure_copy_into(L, array, content);
  } else {
    replace_content(L, array, content);
  }
}

void array_make_writable(lua_State *L, Context *context, Array *array) {
  Content *shared = array_prepare(L, context, array);
  if (shared->holders == 1) {
    return;
  }
  if (is_read_only(shared)) {
    raise_error(L, "attempt to write to an array that the host has made read-only");
  }
  int64_t first = content_first(shared);
  Shape flat = {.rank = 1, .count = shared->count, .extent = {shared->count}};
  Array *owner = array_push(L, context, shared->device, shared->dtype, &flat);
  Content *copy = array_prepare(L, context, owner);
  content_copy(L, context, copy, first, array_prepare(L, context, array), first, flat.count - first);
  replace_content(L, array, copy);
  array_release(owner);
  lua_pop(L, 1);
}

void array_poke(lua_State *L, Context *context, Array *array, int64_t first, int64_t count,
                const void *source) {
  if (!array_is_writable(array)) {
    array_make_writable(L, context, array);
  }
  content_poke(L, context, array_content(array), array->offset + first, count, source);
}

const char *push_shape_text(lua_State *L, int rank, const int64_t *extent) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushfstring(L, "%I", (lua_Integer)extent[0]);
  for (int axis = 1; axis < rank; axis++) {
    lua_pushfstring(L, "x%I", (lua_Integer)extent[axis]);
    lua_concat(L, 2);
  }
  return lua_tostring(L, -1);
}
