#include "binding/arrays/content.h"

#include "binding/arrays/exposure.h"
#include "binding/arrays/mirror.h"
#include "binding/arrays/pinned.h"
#include "binding/faults/fault.h"
#include "binding/fusion/node.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL_HEAP_KIB = 2048 };

Content *content_new(Device *device, Dtype dtype, int64_t count) {
  Content *content = malloc(sizeof(Content));
  if (content) {
    *content = (Content){.holders = 1, .dtype = dtype, .count = count, .device = device};
  }
  return content;
}

Content *content_retain(Content *content) {
  content->holders++;
  return content;
}

void content_release(Content *content) {
  if (!content || --content->holders > 0) {
    return;
  }
  if (content->node) {
    node_detach(content);
  }
  if (content->buffer) {
    buffer_free(content->buffer);
  }
  routine_release(content->maker);
  verdict_release(content->verdict);
  mirror_free(content->mirror);
  pinning_free(content->pinning);
  exposure_free(content->exposure);
  free(content);
}

void content_pass_pinning(Content *old, Content *content) {
  content->pinning = old->pinning;
  old->pinning = NULL;
}

static void collect_unless_stopped(void *state) {
  if (lua_gc(state, LUA_GCISRUNNING) == 1) {
    lua_gc(state, LUA_GCCOLLECT);
  }
}

// Such a cycle cannot free the newest results, so there are more of them: that pays only while they are
// quick.
void content_collect_ahead(lua_State *L, const Content *content) {
  if (lua_gc(L, LUA_GCISRUNNING) == 1 && lua_gc(L, LUA_GCCOUNT) < SMALL_HEAP_KIB) {
    device_collect_ahead(content->device, (Collector){collect_unless_stopped, L});
  }
}

void content_allocate(lua_State *L, Context *context, Content *content) {
  if (content->buffer) {
    return;
  }
  Collector collector = {collect_unless_stopped, L};
  size_t bytes = content_bytes(content, content->count);
  Buffer *buffer = NULL;
  Status status = buffer_new(content->device, bytes, collector, &buffer);
  // A program that stopped the collector gets a cycle only when the alternative is to fail.
  if (status == STATUS_NO_DEVICE_MEMORY && !inside_finalizer(L) && !lua_gc(L, LUA_GCISRUNNING)) {
    lua_gc(L, LUA_GCCOLLECT);
    status = buffer_new(content->device, bytes, collector, &buffer);
  }
  context_check(L, context, status);
  if (content->buffer) {
    buffer_free(buffer); // a finalizer got there first
  } else {
    content->buffer = buffer;
  }
}

bool content_is_prepared(const Content *content) {
  return !content->node && content->buffer && !mirror_is_dirty(content->mirror) &&
         !(content->pinning && content->pinning->state == HOST_CURRENT);
}

void content_prepare(lua_State *L, Context *context, Content *content) {
  if (content->node) {
    node_evaluate(L, context, content);
  }
  content_allocate(L, context, content);
  if (mirror_is_dirty(content->mirror)) {
    context_check(L, context, mirror_flush(content->mirror, content->buffer));
  }
  if (content->pinning) {
    pinned_flush(L, context, content);
  }
}

static void drop_mirror(Content *content) {
  mirror_free(content->mirror);
  content->mirror = NULL;
}

void content_note_write(Content *content, Verdict *verdict) {
  drop_mirror(content);
  if (content->pinning) {
    content->pinning->state = BUFFER_CURRENT;
  }
  verdict_release(content->verdict);
  content->verdict = verdict;
}

// Follows every download, which has settled the verdict unless that is another stream's. No page of a faulted
// content is kept, so a page that is there can be read with no check.
void content_check(lua_State *L, Context *context, Content *content) {
  Status status = verdict_settle(content->verdict);
  Fault *fault = verdict_fault(content->verdict);
  if (fault) {
    drop_mirror(content);
    raise_fault(L, fault);
  }
  context_check(L, context, status);
}

void content_download(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                      void *target) {
  if (content->pinning) {
    const void *elements = pinned_elements(L, context, content, first, count, false);
    if (count > 0) {
      memcpy(target, elements, content_bytes(content, count));
    }
    return;
  }
  content_prepare(L, context, content);
  if (count > 0) {
    context_check(L, context,
                  buffer_download(content->buffer, content_bytes(content, first), target,
                                  content_bytes(content, count)));
  }
  content_check(L, context, content);
}

void content_upload(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                    const void *source) {
  content_allocate(L, context, content);
  if (count > 0) {
    context_check(
        L, context,
        buffer_upload(content->buffer, content_bytes(content, first), source, content_bytes(content, count)));
  }
}

void content_copy(lua_State *L, Context *context, Content *target, int64_t target_first, Content *source,
                  int64_t source_first, int64_t count) {
  if (count == 0) {
    return;
  }
  Verdict *parents[] = {target->verdict, source->verdict};
  Verdict *verdict = NULL;
  context_check(L, context, verdict_new(target->device, parents, 2, NULL, NULL, &verdict));
  content_note_write(target, verdict);
  target->kinds |= source->kinds;
  context_check(L, context,
                buffer_copy(target->buffer, content_bytes(target, target_first), source->buffer,
                            content_bytes(source, source_first), content_bytes(source, count)));
}

static const void *fetch_page(lua_State *L, Context *context, Content *content, size_t offset) {
  if (content->node || !content->buffer) {
    content_prepare(L, context, content);
  }
  if (!content->mirror && !(content->mirror = mirror_new(content_bytes(content, content->count)))) {
    raise_out_of_memory(L);
  }
  if (!mirror_find(content->mirror, offset)) {
    context_check(L, context, mirror_fetch(content->mirror, content->buffer, offset));
    content_check(L, context, content);
  }
  return mirror_find(content->mirror, offset);
}

static const void *fetch_exposed(lua_State *L, Context *context, Content *content, int64_t position) {
  content_download(L, context, content, position, 1, content->exposure->element);
  return content->exposure->element;
}

const void *content_peek(lua_State *L, Context *context, Content *content, int64_t position) {
  size_t offset = content_bytes(content, position);
  const void *element = mirror_find(content->mirror, offset);
  return element             ? element
         : content->pinning  ? pinned_elements(L, context, content, position, 1, false)
         : content->exposure ? fetch_exposed(L, context, content, position)
                             : fetch_page(L, context, content, offset);
}

void content_poke(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                  const void *source) {
  if (content->pinning) {
    memcpy(pinned_elements(L, context, content, first, count, true), source, content_bytes(content, count));
    return;
  }
  if (content->exposure) {
    content_check(L, context, content);
    content_upload(L, context, content, first, count, source);
    return;
  }
  const char *next = source;
  size_t offset = content_bytes(content, first), end = content_bytes(content, first + count);
  while (offset < end) {
    if (!mirror_find(content->mirror, offset)) {
      fetch_page(L, context, content, offset);
    }
    size_t room = MIRROR_PAGE_BYTES - offset % MIRROR_PAGE_BYTES;
    size_t bytes = end - offset < room ? end - offset : room;
    mirror_write(content->mirror, offset, next, bytes);
    offset += bytes;
    next += bytes;
  }
}
