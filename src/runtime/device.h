// The runtime and its devices, as the runtime's own files see them.
#ifndef LUAGPU_DEVICE_H
#define LUAGPU_DEVICE_H

#include "runtime/interop/interop_driver.h"
#include "runtime/pool.h"
#include "runtime/programs/disk_cache.h"
#include "runtime/programs/program.h"
#include "runtime/queues/profile.h"
#include "runtime/system.h"
#include "runtime/vendor.h"
#include "runtime/verdict.h"

enum { BACKENDS = BACKEND_LUA + 1 };

typedef struct Recorder Recorder;

struct Runtime {
  Message error;
  Stats stats;
  uint64_t memory_limit, memory_quota; // UINT64_MAX for none
  VendorPolicy vendor_policy;
  DiskCache disk_cache;
  Queue *selected;    // or NULL
  Recorder *recorder; // while a profile is open
  uint64_t verdict_count;
  Verdict *offered;                        // counted: the fault that was last offered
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

// An event of the device's, and when the host saw it; 0 until a profile needs it.
typedef struct {
  Event *event;
  double time;
} Origin;

struct Device {
  Runtime *runtime;
  const Driver *driver;
  const DeviceDescription *description;
  int number;
  DeviceInfo info;
  bool is_open;
  Connection *connection;
  Queue *queue; // the current one
  Queues queues;
  Origin origin;
  Pinned staging;
  Verdicts verdicts;
  Pool pool;
  Programs programs;
  Interop interop;
  VendorSlot vendors[MAX_VENDORS];
};

// Not yet open. NULL without memory.
Device *device_new(Runtime *runtime, const Driver *driver, const DeviceDescription *description, int number);
// Frees it with its programs and buffers. It is idle, and has no verdicts.
void device_free(Device *device);

// Whether the driver may be called.
static inline bool device_is_usable(const Device *device) {
  return device->is_open && !system_is_forked();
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

// Leaves `*event` NULL on a device that does its work at once.
Status device_record(Queue *queue, Moment moment, Event **event);
// Takes NULL.
void device_free_event(Device *device, Event *event);

static inline Location buffer_location(const Buffer *buffer, size_t offset) {
  return (Location){buffer->location.memory, buffer->location.offset + offset};
}

#endif
