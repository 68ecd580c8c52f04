#include "binding/arrays/exposure.h"

#include "runtime/interop/interop.h"

#include <stdlib.h>

bool contents_overlap(const Content *a, const Content *b) {
  return a == b || (a && b && a->exposure && b->exposure && buffers_overlap(a->buffer, b->buffer));
}

void exposure_pass(Content *content, Content *copy) {
  Buffer *exposed = content->buffer;
  content->buffer = copy->buffer;
  copy->buffer = exposed;
  copy->exposure = content->exposure;
  content->exposure = NULL;
}

void exposure_free(Exposure *exposure) {
  if (exposure) {
    exposure->context->wrapped_bytes -= exposure->wrapped_bytes;
    free(exposure);
  }
}

void exposure_copy_into(lua_State *L, Array *array, Content *content) {
  if (content == array_content(array)) {
    return;
  }
  Context *context = (content->exposure ? content : array_content(array))->exposure->context;
  // The source first: once evaluated it lets go of the target, which then needs no copy.
  do {
    content_prepare(L, context, content);
    array_make_writable(L, context, array);
  } while (!content_is_prepared(content));
  Content *target = array_content(array);
  int64_t first = content_first(target) + content_first(content);
  content_note_write(target, verdict_retain(content->verdict));
  content_copy(L, context, target, first, content, first, target->count - first);
}
