// Copies to, from and between buffers.
#include "runtime/queues/command.h"

#include <string.h>

static Status prepare_range(const Buffer *buffer, size_t offset, size_t bytes) {
  if (offset > buffer->bytes || bytes > buffer->bytes - offset) {
    return FAIL(&buffer->device->runtime->error, STATUS_FAILED,
                "a copy of %zu bytes at %zu is outside a buffer of %zu", bytes, offset, buffer->bytes);
  }
  return device_prepare(buffer->device);
}

static Status begin_copy(SpanKind kind, Buffer *buffer, size_t offset, size_t bytes) {
  Status status = command_begin(buffer->device);
  status = status == STATUS_OK ? command_uses(buffer, offset, bytes, kind == SPAN_UPLOAD) : status;
  return status == STATUS_OK ? span_begin(buffer->device, kind, NULL, bytes) : status;
}

Status buffer_upload(Buffer *buffer, size_t offset, const void *source, size_t bytes) {
  Status status = prepare_range(buffer, offset, bytes);
  if (status != STATUS_OK || bytes == 0) {
    return status;
  }
  Device *device = buffer->device;
  Stats *stats = &device->runtime->stats;
  double start = runtime_clock();
  status = begin_copy(SPAN_UPLOAD, buffer, offset, bytes);
  if (status == STATUS_OK) {
    status = span_end(device, device->driver->upload(device->queue->stream, buffer_location(buffer, offset),
                                                     source, bytes));
  }
  stats->seconds.transfer += runtime_clock() - start;
  stats->bytes_up += status == STATUS_OK ? bytes : 0;
  return status;
}

static Status download_and_finish(Buffer *buffer, size_t offset, void *target, size_t bytes) {
  Device *device = buffer->device;
  Status status = bytes ? begin_copy(SPAN_DOWNLOAD, buffer, offset, bytes) : STATUS_OK;
  if (status == STATUS_OK && bytes) {
    status = span_end(device, device->driver->download(device->queue->stream, target,
                                                       buffer_location(buffer, offset), bytes));
  }
  if (status != STATUS_OK) {
    device_wait_quietly(device); // the copy may be queued, to memory that the caller is about to free
    return status;
  }
  return queue_settle(device->queue, NULL);
}

static Status download(Buffer *buffer, size_t offset, void *target, size_t bytes) {
  Staging *staging;
  if (bytes == 0 || bytes > sizeof staging->data) {
    return download_and_finish(buffer, offset, target, bytes);
  }
  Status status = device_staging(buffer->device, &staging);
  if (status == STATUS_OK) {
    status = download_and_finish(buffer, offset, staging->data, bytes);
  }
  if (status == STATUS_OK) {
    memcpy(target, staging->data, bytes);
  }
  return status;
}

Status buffer_download(Buffer *buffer, size_t offset, void *target, size_t bytes) {
  Status status = prepare_range(buffer, offset, bytes);
  if (status != STATUS_OK) {
    return status;
  }
  Stats *stats = &buffer->device->runtime->stats;
  double start = runtime_clock();
  status = download(buffer, offset, target, bytes);
  stats->seconds.transfer += runtime_clock() - start;
  stats->bytes_down += status == STATUS_OK ? bytes : 0;
  return status;
}

Status buffer_copy(Buffer *target, size_t target_offset, Buffer *source, size_t source_offset, size_t bytes) {
  Status status = prepare_range(target, target_offset, bytes);
  if (status == STATUS_OK) {
    status = prepare_range(source, source_offset, bytes);
  }
  if (status != STATUS_OK || bytes == 0) {
    return status;
  }
  Device *device = target->device;
  status = command_begin(device);
  status = status == STATUS_OK ? command_uses(source, source_offset, bytes, false) : status;
  status = status == STATUS_OK ? command_uses(target, target_offset, bytes, true) : status;
  status = status == STATUS_OK ? span_begin(device, SPAN_COPY, NULL, 2 * (uint64_t)bytes) : status;
  if (status != STATUS_OK) {
    return status;
  }
  return span_end(device, device->driver->copy(device->queue->stream, buffer_location(target, target_offset),
                                               buffer_location(source, source_offset), bytes));
}
