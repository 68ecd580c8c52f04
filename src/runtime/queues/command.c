#include "runtime/queues/command.h"

// A launch of this many threads is worth a mark, so that what needs its result need not wait for the next.
enum { LONG_LAUNCH = 1 << 14 };

static bool is_long(const Device *device, const Geometry *geometry) {
  double threads = 1;
  for (int axis = 0; axis < 3; axis++) {
    threads *= (double)geometry->groups[axis] * geometry->threads[axis];
  }
  return threads >= (device->info.is_gpu ? LONG_LAUNCH : 2);
}

// Also counts the bytes that the kernel may touch.
static Status use_arguments(Device *device, const LaunchArgument *arguments, int count, uint64_t *total) {
  Status status = STATUS_OK;
  for (int i = 0; i < count && status == STATUS_OK; i++) {
    const LaunchArgument *argument = &arguments[i];
    if (argument->buffer) {
      size_t bytes = argument->bytes ? argument->bytes : argument->buffer->bytes;
      status =
          command_uses(argument->buffer, argument->bytes ? argument->bits : 0, bytes, !argument->only_reads);
      *total += argument->buffer == &device->verdicts.slots ? 0 : bytes;
    }
  }
  return status;
}

bool device_watches_uses(const Device *device) {
  return device->queues.is_shared || device->runtime->recorder;
}

// A GPU's driver reserves a kernel's private memory at its first launch, for every thread that the card can
// hold.
static Status launch_with_room(Device *device, Kernel *kernel, const Geometry *geometry,
                               const KernelArgument *arguments, int count) {
  Status status = device->driver->launch(device->queue->stream, kernel, geometry, arguments, count);
  if (status == STATUS_NO_DEVICE_MEMORY && pool_drain(device)) {
    status = device->driver->launch(device->queue->stream, kernel, geometry, arguments, count);
  }
  if (status == STATUS_NO_DEVICE_MEMORY) {
    message_set(
        &device->runtime->error,
        "out of memory on %s for the threads' own tables and recursion: lower the option 'capacity' or "
        "'depth', or free some arrays (%s)",
        device->info.id, message_text(&device->runtime->error));
  }
  return status;
}

Status command_launch(Device *device, Kernel *kernel, const Geometry *geometry,
                      const LaunchArgument *arguments, const KernelArgument *resolved, int count) {
  bool is_shared = device->queues.is_shared;
  Status status = command_begin(device);
  if (status == STATUS_OK && device_watches_uses(device)) {
    uint64_t bytes = 0;
    status = use_arguments(device, arguments, count, &bytes);
    status = status == STATUS_OK ? span_begin(device, SPAN_KERNEL, kernel, bytes) : status;
  }
  if (status != STATUS_OK) {
    return status;
  }
  status = span_end(device, launch_with_room(device, kernel, geometry, resolved, count));
  if (device->verdicts.unlaunched) {
    verdicts_note_launch(device);
  }
  return status == STATUS_OK && is_shared && is_long(device, geometry) ? queue_mark(device->queue) : status;
}
