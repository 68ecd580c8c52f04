#include "binding/arrays/mirror.h"

#include <stdlib.h>
#include <string.h>

typedef struct Page Page;

struct Page {
  Page *next, *next_dirty;
  size_t offset;                 // in the buffer
  size_t dirty_start, dirty_end; // in the page; the end is 0 when it is clean
  unsigned char bytes[];
};

struct Mirror {
  size_t bytes;
  Page *fetched, *dirty; // lists, so that the work is not in proportion to the buffer
  Page *pages[];
};

Mirror *mirror_new(size_t bytes) {
  size_t page_count = (bytes + MIRROR_PAGE_BYTES - 1) / MIRROR_PAGE_BYTES;
  Mirror *mirror = calloc(1, sizeof(Mirror) + page_count * sizeof(Page *));
  if (mirror) {
    mirror->bytes = bytes;
  }
  return mirror;
}

void mirror_free(Mirror *mirror) {
  if (!mirror) {
    return;
  }
  while (mirror->fetched) {
    Page *page = mirror->fetched;
    mirror->fetched = page->next;
    free(page);
  }
  free(mirror);
}

const void *mirror_find(const Mirror *mirror, size_t offset) {
  const Page *page = mirror ? mirror->pages[offset / MIRROR_PAGE_BYTES] : NULL;
  return page ? page->bytes + offset % MIRROR_PAGE_BYTES : NULL;
}

Status mirror_fetch(Mirror *mirror, Buffer *buffer, size_t offset) {
  size_t start = offset - offset % MIRROR_PAGE_BYTES;
  size_t bytes = mirror->bytes - start < MIRROR_PAGE_BYTES ? mirror->bytes - start : MIRROR_PAGE_BYTES;
  Page *page = malloc(sizeof(Page) + bytes);
  if (!page) {
    return STATUS_NO_HOST_MEMORY;
  }
  *page = (Page){.next = mirror->fetched, .offset = start};
  Status status = buffer_download(buffer, start, page->bytes, bytes);
  if (status != STATUS_OK) {
    free(page);
    return status;
  }
  mirror->fetched = mirror->pages[offset / MIRROR_PAGE_BYTES] = page;
  return STATUS_OK;
}

void mirror_write(Mirror *mirror, size_t offset, const void *source, size_t bytes) {
  Page *page = mirror->pages[offset / MIRROR_PAGE_BYTES];
  size_t start = offset % MIRROR_PAGE_BYTES;
  memcpy(page->bytes + start, source, bytes);
  if (page->dirty_end == 0) {
    page->next_dirty = mirror->dirty;
    mirror->dirty = page;
    page->dirty_start = start;
  }
  if (start < page->dirty_start) {
    page->dirty_start = start;
  }
  if (start + bytes > page->dirty_end) {
    page->dirty_end = start + bytes;
  }
}

bool mirror_is_dirty(const Mirror *mirror) {
  return mirror && mirror->dirty;
}

Status mirror_flush(Mirror *mirror, Buffer *buffer) {
  while (mirror->dirty) {
    Page *page = mirror->dirty;
    Status status = buffer_upload(buffer, page->offset + page->dirty_start, page->bytes + page->dirty_start,
                                  page->dirty_end - page->dirty_start);
    if (status != STATUS_OK) {
      return status;
    }
    page->dirty_end = 0;
    mirror->dirty = page->next_dirty;
  }
  return STATUS_OK;
}
