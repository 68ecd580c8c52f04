// A pinned array's elements live in host memory. It gets a buffer only if device code uses it directly, and
// then whichever of the two was written last is copied to the other when that is needed.
#ifndef LUAGPU_PINNED_H
#define LUAGPU_PINNED_H

#include "binding/arrays/array.h"
#include "runtime/queues/streams.h"

// Owned by a content.
struct Pinning {
  PinnedMemory *memory;
  enum { BOTH_CURRENT, HOST_CURRENT, BUFFER_CURRENT } state;
};

// Takes NULL.
void pinning_free(Pinning *pinning);
// Brings the content's buffer up to date, without waiting.
void pinned_flush(lua_State *L, Context *context, Content *content);
// A run of the content's elements, once the copies in its way are over. Runs no finalizer.
void *pinned_elements(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                      bool writes);

// Whether the array's elements can be copied straight from the host to `device`.
static inline bool pinned_can_upload(const Array *array, const Device *device) {
  const Content *content = array_content(array);
  return array->storage->is_pinned && content->pinning->state != BUFFER_CURRENT && content->device == device;
}

// These two start a copy of all of `source`, and do not wait. The target's content has no other holder.
void pinned_upload(lua_State *L, Context *context, Array *target, Array *source);
// The source is on the target's device, and does not share its storage.
void pinned_download(lua_State *L, Context *context, Array *target, Array *source);

#endif
