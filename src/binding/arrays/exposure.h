// An exposed array has memory that the host program also reads and writes: the host's own, or ours on loan.
// The host may do so between any two calls of the module, so nothing about such an array is put off or
// remembered: it has no mirror, no other array shares its content, and no node that reads it stays pending.
#ifndef LUAGPU_EXPOSURE_H
#define LUAGPU_EXPOSURE_H

#include "binding/arrays/array.h"
#include "binding/marshal/element.h"

// Owned by a content. It passes, with the buffer, to any content that replaces that one in its storage.
struct Exposure {
  Context *context;
  int loans;
  uint64_t wrapped_bytes;
  bool is_wrapped;
  bool is_read_only; // its storage then holds it twice, so that every writer asks array_make_writable
  int64_t first;     // the elements before this one are only there for alignment, and must not be touched
  _Alignas(MAX_ELEMENT_BYTES) char element[MAX_ELEMENT_BYTES]; // the last one read
};

static inline int64_t content_first(const Content *content) {
  return content->exposure ? content->exposure->first : 0;
}

// Whether they are one, or are over the same memory of the host's.
bool contents_overlap(const Content *a, const Content *b);
// Gives the stored `copy` the memory of the exposed `content`, and leaves that with the copy's.
void exposure_pass(Content *content, Content *copy);
// Takes NULL.
void exposure_free(Exposure *exposure);
// What array_share_content does if either is exposed: copies the elements.
void exposure_copy_into(lua_State *L, Array *array, Content *content);

#endif
