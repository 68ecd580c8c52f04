// The runtime and its devices, as the runtime's own files see them.
#ifndef LUAGPU_DEVICE_H
#define LUAGPU_DEVICE_H

#include "runtime/disk_cache.h"
#include "runtime/pool.h"
#include "runtime/program.h"
#include "runtime/system.h"
#include "runtime/verdict.h"

enum { BACKENDS = BACKEND_OPENCL + 1 };

struct Runtime {
  Message error;
  Stats stats;
  uint64_t memory_limit; // UINT64_MAX for none
  DiskCache disk_cache;
  FaultBacklog backlog;
  const Inventory *inventories[BACKENDS];  // NULL until loaded
  Device *devices[BACKENDS * MAX_DEVICES]; // by back end, then by number
  int device_count;
  char *description;
};

// Small downloads land in pinned memory, which lets several share one wait.
typedef struct {
  char data[64 << 10];
  FaultRecord records[MAX_UNSETTLED];
} Staging;

struct Device {
  Runtime *runtime;
  const Driver *driver;
  const DeviceDescription *description;
  int number;
  DeviceInfo info;
  Connection *connection;
  Stream *stream; // the current one; NULL until the device is opened
  Pinned staging;
  Verdicts verdicts;
  Pool pool;
  Programs programs;
};

// Not yet open. NULL without memory.
Device *device_new(Runtime *runtime, const Driver *driver, const DeviceDescription *description, int number);
// Frees it with its programs and buffers. It is idle, and has no verdicts.
void device_free(Device *device);

// Whether the driver may be called.
static inline bool device_is_usable(const Device *device) {
  return device->stream && !system_is_forked();
}

// Fails in a process that may not call the drivers.
Status runtime_refuse_fork(Runtime *runtime);
Status device_open(Device *device);

// Makes the device usable.
static inline Status device_prepare(Device *device) {
  return device_is_usable(device) ? STATUS_OK : device_open(device);
}

// Waits before something is freed, settling no verdict. A failure is left for the next call to meet.
void device_wait_quietly(Device *device);
Status device_staging(Device *device, Staging **staging);

// A place in the buffer, for work about to go to its device's current stream.
static inline Location buffer_use(Buffer *buffer, size_t offset) {
  buffer->stream = buffer->device->stream;
  return (Location){buffer->location.memory, buffer->location.offset + offset};
}

#endif
