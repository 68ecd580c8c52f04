// The elements of an array at one moment: stored on a device, or still to be computed by a node.
#ifndef LUAGPU_CONTENT_H
#define LUAGPU_CONTENT_H

#include "binding/context.h"
#include "compiler/dtype.h"

typedef struct Node Node;
typedef struct Mirror Mirror;
typedef struct Routine Routine;
typedef struct Pinning Pinning;
typedef struct Exposure Exposure;

// Counted. One that is held more than once never changes: a writer copies it first.
typedef struct {
  int holders;
  Dtype dtype;
  unsigned kinds; // of the tags of an array of any: a bit for each CellKind that may be among them
  int64_t count;
  Device *device;
  Node *node;               // while pending
  int result;               // which of the node's results this is
  Buffer *buffer;           // once stored; a failed evaluation may leave one beside `node`
  Verdict *verdict;         // of the work that wrote the buffer
  Mirror *mirror;           // the pages read or written from the host, or NULL
  Pinning *pinning;         // of a pinned array, which has no mirror; see pinned.h
  Exposure *exposure;       // if the host shares its memory; see exposure.h
  Routine *maker;           // held, if the `lua` device or `verify` computed it at once
  bool was_swept_backwards; // by the stencil that last wrote it; only a hint for the next
} Content;

static inline size_t content_bytes(const Content *content, int64_t count) {
  return (size_t)count * (size_t)dtype_info[content->dtype].size;
}

// With one holder, and neither node nor buffer. NULL without memory.
Content *content_new(Device *device, Dtype dtype, int64_t count);
Content *content_retain(Content *content);
// Takes NULL. Never raises.
void content_release(Content *content);

// Moves the pinned memory of `old`, whose buffer is current, to the stored content that takes its place.
void content_pass_pinning(Content *old, Content *content);

// The calls below can raise, and can run finalizers, so something that the collector will release
// must hold the content.

// Gives it a buffer if it has none.
void content_allocate(lua_State *L, Context *context, Content *content);
// Makes its buffer current for device work: evaluates its node, and uploads what the host wrote.
void content_prepare(lua_State *L, Context *context, Content *content);
// Hides a collection that will soon be due behind the work that the content's device has just been given.
void content_collect_ahead(lua_State *L, const Content *content);
// To be called, after content_prepare, by whoever starts work that writes the buffer. Takes over a
// count of `verdict`, which replaces the old one and so should descend from it. Never raises.
void content_note_write(Content *content, Verdict *verdict);
// Whether content_prepare has nothing to do.
bool content_is_prepared(const Content *content);

// Positions and counts are in elements. Whatever reads a content raises its fault.

// Waits until it is known whether the content has a fault.
void content_check(lua_State *L, Context *context, Content *content);
// Waits for a run of elements and copies it to the host.
void content_download(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                      void *target);
// Fills a run of a content that is being made.
void content_upload(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                    const void *source);
// Copies a run between two prepared contents of one type and device, and passes on the source's
// verdict. The runs do not overlap.
void content_copy(lua_State *L, Context *context, Content *target, int64_t target_first, Content *source,
                  int64_t source_first, int64_t count);
// One element, in the mirror. The pointer lasts until the next call that can run finalizers.
const void *content_peek(lua_State *L, Context *context, Content *content, int64_t position);
// Writes a short run into the mirror of a stored content that is held once.
void content_poke(lua_State *L, Context *context, Content *content, int64_t first, int64_t count,
                  const void *source);

#endif
