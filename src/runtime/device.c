// Opening and closing a device.
#include "runtime/device.h"

#include <stdlib.h>

Device *device_new(Runtime *runtime, const Driver *driver, const DeviceDescription *description, int number) {
  Device *device = calloc(1, sizeof *device);
  if (device) {
    device->runtime = runtime;
    device->driver = driver;
    device->description = description;
    device->number = number;
    device->info = description->info;
    snprintf(device->info.id, sizeof device->info.id, driver == &host_driver ? "%s" : "%s:%d", driver->name,
             number);
    queues_init(device);
    verdicts_init(&device->verdicts);
    pool_init(&device->pool);
    programs_init(&device->programs);
    TAILQ_INIT(&device->interop.live);
    TAILQ_INIT(&device->interop.freed);
  }
  return device;
}

// A forked child frees our own memory only: what the driver holds belongs to the parent.
void device_free(Device *device) {
  vendors_close(device);
  programs_close(device);
  interop_close(device);
  pool_close(device);
  pinned_close(device);
  markers_close(device);
  if (device_is_usable(device) && device->staging.bytes) {
    device->driver->pinned_free(device->queue->stream, device->staging);
  }
  queues_close(device);
  if (device_is_usable(device)) {
    device->driver->disconnect(device->connection);
  }
  free(device);
}

const DeviceInfo *device_info(const Device *device) {
  return &device->info;
}

Status runtime_refuse_fork(Runtime *runtime) {
  if (system_is_forked()) {
    return FAIL(&runtime->error, STATUS_FAILED,
                "devices cannot be used in a process that was forked after a driver was loaded; fork first");
  }
  return STATUS_OK;
}

Status device_open(Device *device) {
  Runtime *runtime = device->runtime;
  Status status = runtime_refuse_fork(runtime);
  if (status != STATUS_OK) {
    return status;
  }
  if (device->description->obstacle) {
    return FAIL(&runtime->error, STATUS_FAILED, "cannot open %s: %s", device->info.id,
                device->description->obstacle);
  }
  double start = runtime_clock();
  status = device->driver->connect(device->number, &runtime->error, &device->connection);
  if (status == STATUS_OK) {
    status = device->driver->stream_new(device->connection, &device->queues.main.stream);
    if (status != STATUS_OK) {
      device->driver->disconnect(device->connection);
    }
  }
  device->is_open = status == STATUS_OK;
  runtime->stats.seconds.setup += runtime_clock() - start;
  if (status != STATUS_OK) {
    message_set(&runtime->error, "cannot open %s: %s", device->info.id, message_text(&runtime->error));
  }
  return status;
}

void device_wait_quietly(Device *device) {
  for (Queue *queue = LIST_FIRST(&device->queues.all); queue && device_is_usable(device);
       queue = LIST_NEXT(queue, in_all)) {
    queue_wait(queue);
  }
}

Status device_staging(Device *device, Staging **staging) {
  Status status = device->staging.bytes
                      ? STATUS_OK
                      : device->driver->pinned_new(device->queue->stream, sizeof(Staging), &device->staging);
  *staging = (Staging *)device->staging.bytes;
  return status;
}

Status device_record(Queue *queue, Moment moment, Event **event) {
  const Driver *driver = queue->device->driver;
  return driver->event_record ? driver->event_record(queue->stream, moment, event) : STATUS_OK;
}

void device_free_event(Device *device, Event *event) {
  if (event && device_is_usable(device)) {
    device->driver->event_free(device->connection, event);
  }
}
