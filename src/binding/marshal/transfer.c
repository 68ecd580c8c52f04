// Making arrays from tables and bytes, reading them back, and copying between them.
#include "binding/arguments.h"
#include "binding/arrays/composite.h"
#include "binding/arrays/exposure.h"
#include "binding/arrays/pinned.h"
#include "binding/devices/devices.h"
#include "binding/marshal/element.h"
#include "binding/marshal/marshal.h"
#include "binding/module.h"

// A table of at most this many bytes is assigned through the mirror, so that a loop that writes short
// rows makes no transfer for each.
enum { SHORT_ROW_BYTES = 4096 };

static Dtype optional_dtype(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? DTYPE_NONE : check_dtype(L, index);
}

static void copy_through_host(lua_State *L, Context *context, Content *target, const Array *source) {
  int64_t capacity;
  void *chunk = push_chunk(L, target->dtype, source->count, &capacity);
  for (int64_t first = 0; first < source->count; first += capacity) {
    int64_t count = source->count - first < capacity ? source->count - first : capacity;
    content_download(L, context, array_content(source), source->offset + first, count, chunk);
    content_upload(L, context, target, first, count, chunk);
  }
  target->kinds = array_content(source)->kinds;
  lua_pop(L, 1);
}

// Pushes a whole array on `device` with the elements of `source`. It shares the content where it can,
// which puts the copying off until one of the two is written.
static Array *push_copy(lua_State *L, Context *context, Array *source, Device *device) {
  Shape shape;
  array_shape(source, &shape);
  Array *copy = array_push(L, context, device, array_content(source)->dtype, &shape);
  if (array_content(source)->device != device) {
    copy_through_host(L, context, array_prepare(L, context, copy), source);
  } else if (pinned_can_upload(source, device)) {
    pinned_upload(L, context, copy, source);
  } else if (array_is_whole(source) && !array_content(source)->pinning) {
    array_share_content(L, copy, array_content(source));
  } else {
    Content *target = array_prepare(L, context, copy);
    content_copy(L, context, target, 0, array_prepare(L, context, source), source->offset, shape.count);
  }
  return copy;
}

// (value [, dtype [, like]]): an array as it is, or a table's copy on the device of the array `like`.
static int as_array(lua_State *L) {
  Context *context = context_get(L);
  if (lua_istable(L, 1)) {
    const Array *like = array_test(L, context, 3);
    like = like ? like : composite_test(L, context, 3);
    table_convert(L, context, 1, like ? array_content(like)->device : NULL, optional_dtype(L, 2),
                  context->single_precision, false);
  } else {
    array_check(L, context, 1, NULL, false);
    lua_settop(L, 1);
  }
  return 1;
}

// (table [, dtype]): unlike as_array, takes no notice of the configured precision.
static int from_table(lua_State *L) {
  if (!lua_istable(L, 1)) {
    raise_error(L, "array: expected a table or an array, got %s", push_value_text(L, 1));
  }
  table_convert(L, context_get(L), 1, NULL, optional_dtype(L, 2), false, false);
  return 1;
}

static int to_table(lua_State *L) {
  Context *context = context_get(L);
  bool refill = !lua_isnoneornil(L, 2);
  if (refill && !lua_istable(L, 2)) {
    raise_error(L, "totable: expected a table to refill, got %s", push_value_text(L, 2));
  }
  array_check(L, context, 1, NULL, false);
  table_download(L, context, 1, refill ? 2 : 0);
  return 1;
}

static int from_bytes(lua_State *L) {
  Context *context = context_get(L);
  if (lua_type(L, 1) != LUA_TSTRING) {
    raise_error(L, "frombytes: expected a string, got %s", push_value_text(L, 1));
  }
  lua_Integer length = (lua_Integer)lua_rawlen(L, 1);
  Dtype dtype = check_dtype(L, 2);
  const DtypeInfo *info = &dtype_info[dtype];
  Shape shape = {.rank = 1, .count = length / info->size, .extent = {length / info->size}};
  if (length % info->size != 0) {
    raise_error(L, "frombytes: %I bytes are not a whole number of %s elements", length, info->name);
  }
  if (!lua_isnoneornil(L, 3)) {
    check_shape(L, 3, &shape);
  }
  if (shape.count * info->size != length) {
    raise_error(L, "frombytes: the shape %s takes %I bytes of %s, but the string has %I",
                push_shape_text(L, shape.rank, shape.extent), (lua_Integer)shape.count * info->size,
                info->name, length);
  }
  Array *array = array_push(L, context, context_device(L, context), dtype, &shape);
  content_upload(L, context, array_content(array), 0, shape.count, lua_tostring(L, 1));
  return 1;
}

static int to_bytes(lua_State *L) {
  Context *context = context_get(L);
  Array *array = array_check(L, context, 1, NULL, false);
  // Evaluated first, so that an array too large to exist is not asked of the host's memory.
  Dtype dtype = (array->storage->is_pinned ? array_content(array) : array_prepare(L, context, array))->dtype;
  size_t bytes = (size_t)array->count * (size_t)dtype_info[dtype].size;
  luaL_Buffer text;
  char *target = luaL_buffinitsize(L, &text, bytes);
  content_download(L, context, array_content(array), array->offset, array->count, target);
  luaL_pushresultsize(&text, bytes);
  return 1;
}

// (shape, dtype [, like])
static int new_empty(lua_State *L) {
  Context *context = context_get(L);
  Shape shape;
  check_shape(L, 1, &shape);
  Dtype dtype = check_dtype(L, 2);
  Device *device = lua_isnone(L, 3) ? context_device(L, context)
                                    : array_content(array_require(L, context, 3, "empty"))->device;
  content_allocate(L, context, array_content(array_push(L, context, device, dtype, &shape)));
  return 1;
}

static int copy(lua_State *L) {
  Context *context = context_get(L);
  Array *array = array_check(L, context, 1, NULL, false);
  push_copy(L, context, array, array_content(array)->device);
  return 1;
}

static int copy_to_device(lua_State *L) {
  Context *context = context_get(L);
  Device *device = check_device(L, context, 2);
  push_copy(L, context, array_check(L, context, 1, device, false), device);
  return 1;
}

static void check_assigned_shape(lua_State *L, const Array *target, const Shape *shape) {
  if (!array_has_shape(target, shape)) {
    raise_error(L, "assign: the source has shape %s, but the target has shape %s",
                push_shape_text(L, shape->rank, shape->extent),
                push_shape_text(L, target->rank, target->extent));
  }
}

// Whether the copy can go straight into the target's buffer. A whole target that could not is replaced.
static bool uploads_in_place(lua_State *L, Context *context, Array *target, const Array *source) {
  Device *device = array_content(target)->device;
  if (!pinned_can_upload(source, device)) {
    return false;
  }
  if (!array_is_whole(target)) {
    array_make_writable(L, context, target);
  }
  const Content *content = array_content(target);
  return content->holders == 1 && !content->node && content->buffer && pinned_can_upload(source, device);
}

static void assign_to_pinned(lua_State *L, Context *context, Array *target, Array *source) {
  Device *device = array_content(target)->device;
  bool is_staged = source->storage->is_pinned || array_content(source)->device != device;
  source = is_staged ? push_copy(L, context, source, device) : source;
  pinned_download(L, context, target, source);
  if (is_staged) {
    array_release(source);
  }
}

static bool arrays_overlap(const Array *a, const Array *b) {
  return a->storage == b->storage
             ? a->offset < b->offset + b->count && b->offset < a->offset + a->count
             : array_content(a)->exposure && contents_overlap(array_content(a), array_content(b));
}

// The shapes and dtypes are equal.
static void assign_array(lua_State *L, Context *context, Array *target, Array *source) {
  if (target->storage->is_pinned) {
    assign_to_pinned(L, context, target, source);
    return;
  }
  if (uploads_in_place(L, context, target, source)) {
    pinned_upload(L, context, target, source);
    return;
  }
  Device *device = array_content(target)->device;
  bool is_replaced = array_is_whole(target) && !array_content(target)->exposure;
  Array *staged = NULL;
  if (is_replaced || arrays_overlap(source, target) || array_content(source)->device != device) {
    source = staged = push_copy(L, context, source, device);
  }
  if (is_replaced) {
    array_share_content(L, target, array_content(source));
  } else if (target->count > 0) {
    // The source first: once evaluated it lets go of the target, which then needs no copy.
    do {
      array_prepare(L, context, source);
      array_make_writable(L, context, target);
    } while (!content_is_prepared(array_content(source)));
    Content *to = array_content(target), *from = array_content(source);
    if (target->count == to->count - content_first(to)) {
      content_note_write(to, verdict_retain(from->verdict)); // no element of a fault is left
    }
    content_copy(L, context, to, target->offset, from, source->offset, target->count);
  }
  if (staged) {
    array_release(staged);
  }
}

// Reading the table can run the user's metamethods, so the target is looked up again afterwards.
static void assign_table(lua_State *L, Context *context, Array *target) {
  Dtype dtype = array_content(target)->dtype;
  Device *device = array_content(target)->device;
  Shape shape;
  if (!array_is_whole(target) && target->count * dtype_info[dtype].size <= SHORT_ROW_BYTES) {
    char elements[SHORT_ROW_BYTES];
    table_shape(L, 2, &shape);
    check_assigned_shape(L, target, &shape);
    table_read(L, context, 2, &shape, dtype, elements);
    array_poke(L, context, array_test(L, context, 1), 0, shape.count, elements);
  } else {
    Array *source = table_upload(L, context, 2, device, dtype, false);
    array_shape(source, &shape);
    check_assigned_shape(L, target, &shape);
    assign_array(L, context, array_test(L, context, 1), source);
    array_release(source);
  }
}

// (target, source): the source is a table, or an array of the target's dtype.
static int assign(lua_State *L) {
  Context *context = context_get(L);
  Array *target = array_require(L, context, 1, "assign");
  if (lua_istable(L, 2)) {
    assign_table(L, context, target);
    return 0;
  }
  Array *source = array_require(L, context, 2, "assign");
  if (array_content(source)->dtype != array_content(target)->dtype) {
    raise_error(L, "assign: the source must be converted to the target's dtype first");
  }
  Shape shape;
  array_shape(source, &shape);
  check_assigned_shape(L, target, &shape);
  assign_array(L, context, target, source);
  return 0;
}

// (array): takes now the memory that a write to its elements would.
static int make_writable(lua_State *L) {
  Context *context = context_get(L);
  Array *array = array_require(L, context, 1, "make_writable");
  if (array->count > 0 && !array_is_writable(array)) {
    array_make_writable(L, context, array);
  }
  return 0;
}

// (value, dtype): the value as an element of that type would read, or nothing if it cannot hold it.
static int as_element(lua_State *L) {
  char element[MAX_ELEMENT_BYTES];
  Dtype dtype = check_dtype(L, 2);
  if (!element_store(L, 1, lua_type(L, 1), dtype, element)) {
    return 0;
  }
  element_push(L, dtype, element);
  return 1;
}

const luaL_Reg transfer_functions[] = {
    {"array", as_array},
    {"assign", assign},
    {"copy", copy},
    {"element", as_element},
    {"empty", new_empty},
    {"frombytes", from_bytes},
    {"fromtable", from_table},
    {"to", copy_to_device},
    {"tobytes", to_bytes},
    {"totable", to_table},
    {"make_writable", make_writable},
    {NULL, NULL},
};
