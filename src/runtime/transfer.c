// Copies to, from and between buffers.
#include "runtime/device.h"

#include <string.h>

static Status prepare_range(const Buffer *buffer, size_t offset, size_t bytes) {
  if (offset > buffer->bytes || bytes > buffer->bytes - offset) {
    return FAIL(&buffer->device->runtime->error, STATUS_FAILED,
                "a copy of %zu bytes at %zu is outside a buffer of %zu", bytes, offset, buffer->bytes);
  }
  return device_prepare(buffer->device);
}

Status buffer_upload(Buffer *buffer, size_t offset, const void *source, size_t bytes) {
  Status status = prepare_range(buffer, offset, bytes);
  if (status != STATUS_OK || bytes == 0) {
    return status;
  }
  Device *device = buffer->device;
  Stats *stats = &device->runtime->stats;
  double start = runtime_clock();
  status = device->driver->upload(device->stream, buffer_use(buffer, offset), source, bytes);
  stats->seconds.transfer += runtime_clock() - start;
  stats->bytes_up += status == STATUS_OK ? bytes : 0;
  return status;
}

static Status download_and_finish(Device *device, void *target, Location source, size_t bytes) {
  Status status = bytes ? device->driver->download(device->stream, target, source, bytes) : STATUS_OK;
  return status == STATUS_OK ? device_finish(device) : status;
}

static Status download(Device *device, void *target, Location source, size_t bytes) {
  Staging *staging;
  if (bytes == 0 || bytes > sizeof staging->data) {
    return download_and_finish(device, target, source, bytes);
  }
  Status status = device_staging(device, &staging);
  if (status == STATUS_OK) {
    status = download_and_finish(device, staging->data, source, bytes);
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
  status = download(buffer->device, target, buffer_use(buffer, offset), bytes);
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
  return device->driver->copy(device->stream, buffer_use(target, target_offset),
                              buffer_use(source, source_offset), bytes);
}
