#include "binding/faults/journal.h"

#include "binding/faults/message.h"
#include "runtime/system.h"

#include <inttypes.h>
#include <stdlib.h>

// Room for lines, which shrinks where the device's memory is short.
enum { MAX_LINE_CELLS = 1 << 21, MIN_LINE_CELLS = 1 << 9 };

static size_t bytes_of(int64_t cells) {
  return (size_t)cells * sizeof(int64_t);
}

static uint32_t first_line(const Kernel *kernel) {
  return JOURNAL_HEADER_CELLS + (uint32_t)kernel->fault_cells;
}

Status journal_new(Device *device, const Kernel *kernel, Buffer **journal) {
  JournalHeader header = {first_line(kernel)};
  Status status;
  uint32_t room = kernel->prints ? MAX_LINE_CELLS : 0;
  do {
    header.capacity = header.used + room;
    status = buffer_new(device, bytes_of(header.capacity), NO_COLLECTOR, journal);
    room /= 4;
  } while (status == STATUS_NO_DEVICE_MEMORY && room >= MIN_LINE_CELLS);
  if (status == STATUS_OK && kernel->prints) {
    status = buffer_upload(*journal, 0, &header, sizeof header);
    if (status != STATUS_OK) {
      buffer_free(*journal);
    }
  }
  return status;
}

static Status fetch(Buffer *journal, int64_t first, int64_t count, int64_t **cells) {
  *cells = malloc(bytes_of(count));
  return *cells ? buffer_download(journal, bytes_of(first), *cells, bytes_of(count)) : STATUS_NO_HOST_MEMORY;
}

Status journal_fault(Buffer *journal, const Kernel *kernel, int64_t **cells) {
  return fetch(journal, JOURNAL_HEADER_CELLS, kernel->fault_cells, cells);
}

typedef struct {
  const Site *site;
  int64_t element;
  Cells cells;
} Line;

// An element's own lines are in the journal in the order in which it printed them.
static int compare_lines(const void *first, const void *second) {
  const Line *a = first, *b = second;
  if (a->element != b->element) {
    return a->element < b->element ? -1 : 1;
  }
  return (a->cells.items > b->cells.items) - (a->cells.items < b->cells.items);
}

static size_t find_lines(const Kernel *kernel, Cells cells, Line *lines) {
  size_t count = 0;
  while (cells.count >= LINE_HEADER_CELLS) {
    int64_t size = (int64_t)((uint64_t)cells.items[0] >> 32);
    uint32_t number = (uint32_t)cells.items[0] - 1;
    if (size < LINE_HEADER_CELLS || size > cells.count || number >= (uint32_t)kernel->site_count) {
      break;
    }
    lines[count++] = (Line){
        &kernel->sites[number], cells.items[1], {cells.items + LINE_HEADER_CELLS, size - LINE_HEADER_CELLS}};
    cells = (Cells){cells.items + size, cells.count - size};
  }
  return count;
}

static Status write_lines(const Kernel *kernel, Cells cells) {
  Line *lines = malloc(((size_t)cells.count / LINE_HEADER_CELLS + 1) * sizeof(Line));
  if (!lines) {
    return STATUS_NO_HOST_MEMORY;
  }
  size_t count = find_lines(kernel, cells, lines);
  qsort(lines, count, sizeof(Line), compare_lines);
  bool is_written = true;
  system_lock_output(stdout);
  for (size_t i = 0; i < count; i++) {
    is_written &= write_message(stdout, kernel, lines[i].site, lines[i].cells);
    (void)fputc('\n', stdout);
  }
  (void)fflush(stdout);
  system_unlock_output(stdout);
  free(lines);
  return is_written ? STATUS_OK : STATUS_NO_HOST_MEMORY;
}

Status journal_print(Buffer *journal, const Kernel *kernel) {
  JournalHeader header = {0};
  Status status = buffer_download(journal, 0, &header, sizeof header);
  int64_t end = header.used < header.capacity ? header.used : header.capacity,
          count = end - first_line(kernel);
  if (status == STATUS_OK && count > 0) {
    int64_t *cells = NULL;
    status = fetch(journal, first_line(kernel), count, &cells);
    status = status == STATUS_OK ? write_lines(kernel, (Cells){cells, count}) : status;
    free(cells);
  }
  if (status == STATUS_OK && header.dropped > 0) {
    (void)fprintf(
        stderr, "gpu: %s%" PRIu32 " lines were dropped, since one call has only %zu KiB for what it prints\n",
        header.dropped > INT32_MAX ? "at least " : "", header.dropped,
        bytes_of(header.capacity - first_line(kernel)) / 1024);
  }
  return status;
}
