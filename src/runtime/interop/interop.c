// Adopting the host's queue, and keeping work on exposed buffers in its order.
#include "runtime/queues/command.h"

int device_number_of(const Device *device) {
  return device->number;
}

Status device_wait_for_queue(Device *device) {
  Status status = device_prepare(device);
  return status == STATUS_OK ? queue_wait(device->queue) : status;
}

// Finding devices

// Loads the back end.
static Status find_numbered(Runtime *runtime, Backend backend, int number, Device **device) {
  char id[sizeof((DeviceInfo *)NULL)->id];
  snprintf(id, sizeof id, "%s:%d", backend_drivers[backend]->name, number);
  Status status = runtime_refuse_fork(runtime);
  return status == STATUS_OK ? runtime_find_device(runtime, id, device) : status;
}

static void *context_of(const Device *device) {
  return device->is_open ? device->driver->interop->context_of(device->connection) : NULL;
}

// The current one, else an adopted one, else an open one. A `context` rules out those that are not in it.
static Device *likeliest_device(const Runtime *runtime, Backend backend, const Device *current,
                                void *context) {
  Device *best = NULL;
  int best_score = 0;
  for (int i = 0; i < runtime->device_count; i++) {
    Device *device = runtime->devices[i];
    int score = device == current ? 3 : device->interop.is_adopted ? 2 : device->is_open;
    if (device->info.backend == backend && score > best_score &&
        (!context || context_of(device) == context)) {
      best = device;
      best_score = score;
    }
  }
  return best;
}

Status runtime_host_device(Runtime *runtime, Backend backend, Device *current, Device **device) {
  *device = likeliest_device(runtime, backend, current, NULL);
  return *device ? STATUS_OK : runtime_find_device(runtime, backend_drivers[backend]->name, device);
}

Status runtime_find_placement(Runtime *runtime, Backend backend, Device *current, HostMemory memory,
                              size_t bytes, Placement *place) {
  const InteropDriver *driver = backend_drivers[backend]->interop;
  *place = (Placement){.start = bytes ? memory : (HostMemory){0}, .bytes = bytes};
  if (bytes == 0 || !driver->locate) {
    return runtime_host_device(runtime, backend, current, &place->device);
  }
  Whereabouts found = {0};
  Status status = find_numbered(runtime, backend, 0, &place->device);
  status = status == STATUS_OK ? driver->locate(memory, bytes, &runtime->error, &found) : status;
  if (status != STATUS_OK) {
    return status;
  }
  if (driver->has_addresses) {
    // The offset is all that the rest of the runtime looks at for alignment.
    size_t excess = (uintptr_t)memory.handle % BUFFER_ALIGNMENT;
    place->start = (HostMemory){(char *)memory.handle - excess, excess};
  }
  place->lead = place->start.offset % WRAPPED_ALIGNMENT;
  place->start.offset -= place->lead;
  place->is_read_only = found.is_read_only;
  if (!found.context) {
    return find_numbered(runtime, backend, found.number, &place->device);
  }
  place->device = likeliest_device(runtime, backend, current, found.context);
  return place->device ? STATUS_OK
                       : FAIL(&runtime->error, STATUS_FAILED,
                              "the cl_mem belongs to a context that this Lua state does not use: call "
                              "luagpu_adopt_opencl first");
}

// The host's queue

static void *expose_stream(Device *device) {
  const InteropDriver *driver = device->driver->interop;
  device->interop.stream = device->interop.stream ? device->interop.stream : device->queues.main.stream;
  return driver->stream_expose ? driver->stream_expose(device->interop.stream) : NULL;
}

Status interop_prepare(Device *device) {
  Status status = device_prepare(device);
  if (status == STATUS_OK) {
    expose_stream(device);
  }
  return status;
}

Status device_host_queue(Device *device, HostQueue *queue) {
  Status status = device_prepare(device);
  if (status == STATUS_OK) {
    *queue = (HostQueue){context_of(device), expose_stream(device)};
    device->interop.is_known = true;
  }
  return status;
}

static Status open_in(Device *device, HostQueue queue) {
  const InteropDriver *driver = device->driver->interop;
  Status status =
      driver->connect(device->number, queue.context, &device->runtime->error, &device->connection);
  if (status == STATUS_OK) {
    status = driver->stream_adopt(device->connection, queue.queue, &device->queues.main.stream);
    if (status != STATUS_OK) {
      device->driver->disconnect(device->connection);
    }
  }
  device->is_open = status == STATUS_OK;
  return status;
}

static Status change_queue(Device *device, HostQueue queue) {
  if (context_of(device) != queue.context) {
    return FAIL(&device->runtime->error, STATUS_FAILED,
                "%s is already in use in another context: adopt before anything else uses the device",
                device->info.id);
  }
  if (device->interop.stream && expose_stream(device) == queue.queue) {
    return STATUS_OK;
  }
  Stream *stream = NULL;
  Status status = device_finish(device);
  if (status == STATUS_OK) {
    status = device->driver->interop->stream_adopt(device->connection, queue.queue, &stream);
  }
  if (status == STATUS_OK) {
    device->driver->stream_free(device->queues.main.stream);
    device->queues.main.stream = stream;
  }
  return status;
}

Status runtime_adopt(Runtime *runtime, Backend backend, HostQueue queue, Device **result) {
  if (runtime->recorder) {
    return FAIL(&runtime->error, STATUS_FAILED, "a queue cannot be adopted while a profile is open");
  }
  Device *device = NULL;
  int number = 0;
  Status status = find_numbered(runtime, backend, 0, &device);
  status = status == STATUS_OK ? backend_drivers[backend]->interop->identify(&queue, &runtime->error, &number)
                               : status;
  status = status == STATUS_OK ? find_numbered(runtime, backend, number, &device) : status;
  if (status == STATUS_OK) {
    status = device->is_open ? change_queue(device, queue) : open_in(device, queue);
  }
  if (status == STATUS_OK) {
    device->interop.stream = device->queues.main.stream;
    device->interop.is_known = device->interop.is_adopted = true;
    expose_stream(device);
    *result = device;
  }
  return status;
}

// Order

static Status follow(Device *device, Stream *follower, Stream *leader) {
  if (follower == leader) {
    return STATUS_OK;
  }
  Status status = device->driver->event_record(leader, MOMENT_UNTIMED, &device->interop.event);
  return status == STATUS_OK ? device->driver->stream_follow(follower, device->interop.event) : status;
}

Status interop_join(Device *device) {
  Interop *interop = &device->interop;
  Queue *queue = device->queue;
  if (queue->stream == interop->stream ||
      (interop->joined.queue == queue && interop->joined.tick == queue->tick)) {
    return STATUS_OK;
  }
  interop->joined = (Point){queue, queue->tick};
  return follow(device, queue->stream, interop->stream);
}

Status interop_rejoin(Device *device, Status status) {
  device->interop.joined = (Point){0};
  status = status == STATUS_OK ? follow(device, device->interop.stream, device->queue->stream) : status;
  if (status != STATUS_OK) {
    device_wait_quietly(device);
  }
  return status;
}

void interop_close(Device *device) {
  Interop *interop = &device->interop;
  wrapped_close(device);
  device_free_event(device, interop->event);
  // Only if a profile failed to put it back.
  if (interop->stream && interop->stream != device->queues.main.stream && device_is_usable(device)) {
    device->driver->stream_free(interop->stream);
  }
}
