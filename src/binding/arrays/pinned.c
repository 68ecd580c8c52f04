#include "binding/arrays/pinned.h"

#include "binding/arguments.h"
#include "binding/module.h"

#include <stdlib.h>

// The collector cannot see pinned memory, so it is run when that has grown by this much, or has doubled.
enum { UNCOLLECTED_BYTES = 256 << 20 };

void pinning_free(Pinning *pinning) {
  if (pinning) {
    pinned_memory_free(pinning->memory);
    free(pinning);
  }
}

void pinned_flush(lua_State *L, Context *context, Content *content) {
  Pinning *pinning = content->pinning;
  if (pinning->state == HOST_CURRENT) {
    size_t bytes = content_bytes(content, content->count);
    context_check(L, context, pinned_memory_upload(pinning->memory, 0, content->buffer, 0, bytes));
    pinning->state = BOTH_CURRENT;
  }
}

static void refresh(lua_State *L, Context *context, Content *content) {
  Pinning *pinning = content->pinning;
  if (pinning->state == BUFFER_CURRENT) {
    size_t bytes = content_bytes(content, content->count);
    context_check(L, context, pinned_memory_download(pinning->memory, 0, content->buffer, 0, bytes));
    pinning->state = BOTH_CURRENT;
  }
}

void *pinned_elements(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                      bool writes) {
  refresh(L, context, content);
  content_check(L, context, content);
  char *start = NULL;
  context_check(L, context,
                pinned_memory_access(content->pinning->memory, content_bytes(content, first),
                                     content_bytes(content, count), writes, &start));
  if (writes) {
    content->pinning->state = HOST_CURRENT;
  }
  return start;
}

// What is left of the target's old elements keeps its fault.
static Verdict *verdict_of_copy(lua_State *L, Context *context, const Array *target, const Content *source) {
  const Content *content = array_content(target);
  Verdict *parents[] = {array_is_whole(target) ? NULL : content->verdict, source->verdict}, *verdict = NULL;
  context_check(L, context, verdict_new(content->device, parents, 2, NULL, NULL, &verdict));
  return verdict;
}

void pinned_upload(lua_State *L, Context *context, Array *target, Array *source) {
  content_allocate(L, context, array_content(target));
  Content *to = array_content(target), *from = array_content(source);
  refresh(L, context, from); // in case a finalizer ran a kernel on it
  content_note_write(to, verdict_of_copy(L, context, target, from));
  context_check(L, context,
                pinned_memory_upload(from->pinning->memory, content_bytes(from, source->offset), to->buffer,
                                     content_bytes(to, target->offset), content_bytes(to, target->count)));
}

void pinned_download(lua_State *L, Context *context, Array *target, Array *source) {
  // The source first: once evaluated it lets go of the target, which then needs no copy.
  do {
    array_prepare(L, context, source);
    if (array_content(target)->holders > 1) {
      array_make_writable(L, context, target);
    }
  } while (!content_is_prepared(array_content(source)));
  Content *to = array_content(target), *from = array_content(source);
  if (!array_is_whole(target)) {
    refresh(L, context, to);
  }
  content_note_write(to, verdict_of_copy(L, context, target, from));
  to->pinning->state = HOST_CURRENT;
  context_check(L, context,
                pinned_memory_download(to->pinning->memory, content_bytes(to, target->offset), from->buffer,
                                       content_bytes(from, source->offset),
                                       content_bytes(to, target->count)));
}

static void collect(lua_State *L, Context *context) {
  lua_gc(L, LUA_GCCOLLECT);
  context->pinned_survivors = runtime_stats(context->runtime)->bytes_pinned;
}

static void pin(lua_State *L, Context *context, Content *content) {
  size_t bytes = content_bytes(content, content->count);
  uint64_t pinned = runtime_stats(context->runtime)->bytes_pinned;
  context->pinned_survivors = pinned < context->pinned_survivors ? pinned : context->pinned_survivors;
  if (pinned > 2 * context->pinned_survivors + UNCOLLECTED_BYTES && lua_gc(L, LUA_GCISRUNNING) == 1) {
    collect(L, context);
  }
  content->pinning = malloc(sizeof(Pinning));
  if (!content->pinning) {
    raise_out_of_memory(L);
  }
  *content->pinning = (Pinning){.state = HOST_CURRENT};
  Status status = pinned_memory_new(content->device, bytes, &content->pinning->memory);
  if (status == STATUS_NO_DEVICE_MEMORY && !inside_finalizer(L)) {
    collect(L, context);
    status = pinned_memory_new(content->device, bytes, &content->pinning->memory);
  }
  context_check(L, context, status);
}

// (shape [, dtype])
static int new_pinned(lua_State *L) {
  static const char *const names[] = {"dtype", NULL};
  Context *context = context_get(L);
  Shape shape;
  check_shape(L, 1, &shape);
  bool has_dtype = check_options(L, 2, names) && lua_getfield(L, 2, "dtype") != LUA_TNIL;
  Dtype dtype = has_dtype ? check_dtype(L, lua_gettop(L)) : DTYPE_F64;
  Array *array = array_push(L, context, context_device(L, context), dtype, &shape);
  pin(L, context, array_content(array));
  array->storage->is_pinned = true;
  return 1;
}

const luaL_Reg pinned_functions[] = {{"pinned", new_pinned}, {NULL, NULL}};
