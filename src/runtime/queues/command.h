// The steps of giving a command to a device's current queue: command_begin, command_uses for each buffer,
// and then the driver's call between span_begin and span_end. With one queue and no profile each is a test.
#ifndef LUAGPU_COMMAND_H
#define LUAGPU_COMMAND_H

#include "runtime/device.h"

// profile.c

// Before the first span on a device, and outside any command.
Status recorder_prepare(Device *device);
Status recorder_begin(Device *device, SpanKind kind, const void *code, uint64_t bytes);
Status recorder_end(Device *device, Status status);

static inline Status command_begin(Device *device) {
  Queues *queues = &device->queues;
  Status status = device->runtime->recorder ? recorder_prepare(device) : STATUS_OK;
  device->queue->tick++;
  return status == STATUS_OK && queues->is_shared
             ? queue_follow(device->queue, (Point){&queues->main, queues->unrecorded})
             : status;
}

static inline Status command_uses(Buffer *buffer, size_t offset, size_t bytes, bool writes) {
  Queue *queue = buffer->device->queue;
  Status status = buffer->is_exposed ? interop_join(buffer->device) : STATUS_OK;
  return status == STATUS_OK && buffer->device->queues.is_shared
             ? uses_add(&buffer->uses, (Use){{queue, queue->tick}, offset, offset + bytes, writes})
             : status;
}

static inline Status span_begin(Device *device, SpanKind kind, const void *code, uint64_t bytes) {
  return device->runtime->recorder ? recorder_begin(device, kind, code, bytes) : STATUS_OK;
}

// `status` is that of the driver's call, and comes back unless this fails.
static inline Status span_end(Device *device, Status status) {
  status = device->runtime->recorder ? recorder_end(device, status) : status;
  return device->interop.joined.queue ? interop_rejoin(device, status) : status;
}

static inline bool geometry_is_empty(const Geometry *geometry) {
  bool is_empty = false;
  for (int axis = 0; axis < 3; axis++) {
    is_empty |= geometry->groups[axis] == 0 || geometry->threads[axis] == 0;
  }
  return is_empty;
}

// All the steps of a launch. `resolved` are the `arguments` as the driver takes them.
Status command_launch(Device *device, Kernel *kernel, const Geometry *geometry,
                      const LaunchArgument *arguments, const KernelArgument *resolved, int count);

#endif
