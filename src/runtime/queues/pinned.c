// Pinned memory, and the copies to and from it, which the host does not wait for.
#include "runtime/queues/command.h"
#include "runtime/quota.h"

#include <stdlib.h>
#include <string.h>

struct PinnedMemory {
  LIST_ENTRY(PinnedMemory) in_all;
  Device *device;
  Pinned pinned;
  size_t bytes;
  Uses uses;
};

static Status allocate(PinnedMemory *memory) {
  Device *device = memory->device;
  if (!quota_make_room(device->runtime, memory->bytes)) {
    return quota_refuse(device, memory->bytes);
  }
  // Locking more than there is would bring the machine down, not fail.
  Status status =
      memory->bytes < system_memory()
          ? device->driver->pinned_new(device->queue->stream, memory->bytes + !memory->bytes, &memory->pinned)
          : STATUS_NO_DEVICE_MEMORY;
  if (status != STATUS_OK) {
    message_set(&device->runtime->error, "out of memory: %s cannot pin %s of the host's", device->info.id,
                size_text(memory->bytes).text);
    return STATUS_NO_DEVICE_MEMORY;
  }
  memset(memory->pinned.bytes, 0, memory->bytes);
  return STATUS_OK;
}

Status pinned_memory_new(Device *device, size_t bytes, PinnedMemory **result) {
  Status status = device_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  PinnedMemory *memory = malloc(sizeof *memory);
  if (!memory) {
    return fail_for_host_memory(&device->runtime->error);
  }
  *memory = (PinnedMemory){.device = device, .bytes = bytes};
  Stats *stats = &device->runtime->stats;
  double start = runtime_clock();
  status = allocate(memory);
  stats->seconds.allocate += runtime_clock() - start;
  if (status != STATUS_OK) {
    free(memory);
    return status;
  }
  LIST_INSERT_HEAD(&device->queues.pinned, memory, in_all);
  stats->bytes_pinned += bytes;
  *result = memory;
  return STATUS_OK;
}

void pinned_memory_free(PinnedMemory *memory) {
  if (!memory) {
    return;
  }
  Device *device = memory->device;
  if (device_is_usable(device)) {
    uses_wait(&memory->uses, 0, memory->bytes, true);
    device->driver->pinned_free(device->queue->stream, memory->pinned);
  }
  device->runtime->stats.bytes_pinned -= memory->bytes;
  LIST_REMOVE(memory, in_all);
  free(memory->uses.items);
  free(memory);
}

void pinned_close(Device *device) {
  for (PinnedMemory *memory = LIST_FIRST(&device->queues.pinned), *next; memory; memory = next) {
    next = LIST_NEXT(memory, in_all);
    pinned_memory_free(memory);
  }
}

Status pinned_memory_access(PinnedMemory *memory, size_t offset, size_t bytes, bool writes, char **start) {
  *start = memory->pinned.bytes + offset;
  // A forked child may not even have the pages.
  Status status = device_prepare(memory->device);
  if (status == STATUS_OK && memory->uses.count > 0) {
    double since = runtime_clock();
    status = uses_wait(&memory->uses, offset, offset + bytes, writes);
    memory->device->runtime->stats.seconds.transfer += runtime_clock() - since;
  }
  return status;
}

static Status copy(PinnedMemory *memory, size_t offset, Buffer *buffer, size_t buffer_offset, size_t bytes,
                   SpanKind kind) {
  Device *device = memory->device;
  Queue *queue = device->queue;
  bool is_upload = kind == SPAN_UPLOAD;
  Status status = device_prepare(device);
  if (status != STATUS_OK || bytes == 0) {
    return status;
  }
  status = command_begin(device);
  status = status == STATUS_OK ? command_uses(buffer, buffer_offset, bytes, is_upload) : status;
  Use use = {{queue, queue->tick}, offset, offset + bytes, !is_upload};
  status = status == STATUS_OK ? uses_add(&memory->uses, use) : status;
  status = status == STATUS_OK ? span_begin(device, kind, NULL, bytes) : status;
  if (status != STATUS_OK) {
    return status;
  }
  const Driver *driver = device->driver;
  char *host = memory->pinned.bytes + offset;
  Location location = buffer_location(buffer, buffer_offset);
  Stats *stats = &device->runtime->stats;
  double start = runtime_clock();
  status = is_upload ? (driver->pinned_upload ? driver->pinned_upload : driver->upload)(queue->stream,
                                                                                        location, host, bytes)
                     : driver->download(queue->stream, host, location, bytes);
  stats->seconds.transfer += runtime_clock() - start;
  status = span_end(device, status);
  if (status != STATUS_OK) {
    return status;
  }
  *(is_upload ? &stats->bytes_up : &stats->bytes_down) += bytes;
  return queue_mark(queue);
}

Status pinned_memory_upload(PinnedMemory *source, size_t source_offset, Buffer *target, size_t target_offset,
                            size_t bytes) {
  return copy(source, source_offset, target, target_offset, bytes, SPAN_UPLOAD);
}

Status pinned_memory_download(PinnedMemory *target, size_t target_offset, Buffer *source,
                              size_t source_offset, size_t bytes) {
  return copy(target, target_offset, source, source_offset, bytes, SPAN_DOWNLOAD);
}
