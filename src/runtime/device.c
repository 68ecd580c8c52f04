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
    snprintf(device->info.id, sizeof device->info.id, "%s:%d", driver->name, number);
    verdicts_init(&device->verdicts);
    pool_init(&device->pool);
    programs_init(&device->programs);
  }
  return device;
}

// A forked child frees our own memory only: what the driver holds belongs to the parent.
void device_free(Device *device) {
  programs_close(device);
  pool_close(device);
  if (device_is_usable(device)) {
    if (device->staging.bytes) {
      device->driver->pinned_free(device->stream, device->staging);
    }
    device->driver->stream_free(device->stream);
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
  double start = runtime_clock();
  status = device->driver->connect(device->number, &runtime->error, &device->connection);
  if (status == STATUS_OK) {
    status = device->driver->stream_new(device->connection, &device->stream);
    if (status != STATUS_OK) {
      device->driver->disconnect(device->connection);
    }
  }
  runtime->stats.seconds.setup += runtime_clock() - start;
  if (status != STATUS_OK) {
    message_set(&runtime->error, "cannot open %s: %s", device->info.id, message_text(&runtime->error));
  }
  return status;
}

void device_wait_quietly(Device *device) {
  if (device_is_usable(device)) {
    device->driver->wait(device->stream);
  }
}

Status device_staging(Device *device, Staging **staging) {
  Status status = device->staging.bytes
                      ? STATUS_OK
                      : device->driver->pinned_new(device->stream, sizeof(Staging), &device->staging);
  *staging = (Staging *)device->staging.bytes;
  return status;
}
