// Host copies of the pages of a buffer, so that loops over single elements make few transfers.
#ifndef LUAGPU_MIRROR_H
#define LUAGPU_MIRROR_H

#include "runtime/runtime.h"

typedef struct Mirror Mirror;

// A multiple of every element's size.
enum { MIRROR_PAGE_BYTES = 64 * 1024 };

// With no pages yet. NULL without memory.
Mirror *mirror_new(size_t bytes);
// Takes NULL.
void mirror_free(Mirror *mirror);

// The byte at `offset`, or NULL if its page has not been fetched. Takes NULL.
const void *mirror_find(const Mirror *mirror, size_t offset);
// Downloads the page that holds `offset`, which is not there yet.
Status mirror_fetch(Mirror *mirror, Buffer *buffer, size_t offset);
// Writes within one fetched page.
void mirror_write(Mirror *mirror, size_t offset, const void *source, size_t bytes);

// Whether it holds writes that the buffer lacks. Takes NULL.
bool mirror_is_dirty(const Mirror *mirror);
// Uploads those writes.
Status mirror_flush(Mirror *mirror, Buffer *buffer);

#endif
