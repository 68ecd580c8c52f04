// Vendors' libraries, such as cuBLAS, which do an operation in place of its Lua kernels where they are
// installed. Each is loaded on first use, and called as one command on the device's current queue.
#ifndef LUAGPU_VENDOR_H
#define LUAGPU_VENDOR_H

#include "runtime/driver.h"

#include <stdio.h>

enum { MAX_VENDORS = 4, MAX_OPERANDS = 8 };

typedef struct {
  const char *name;
  Backend backend;
  // Called once in a process, after the driver is loaded. Reports its version, or how to get it.
  bool (*load)(char *report, size_t capacity);
  // Makes what it keeps for one device; may be NULL. After a failure the device does without the library.
  Status (*open)(Connection *connection, void **state);
  // The device is idle, and was opened. In a forked child `connection` is NULL, and only our memory is freed.
  void (*close)(Connection *connection, void *state);
} Vendor;

extern const Vendor cublas_vendor, cufft_vendor, clblast_vendor;

// What a device keeps for each.
typedef struct {
  enum { VENDOR_UNTRIED, VENDOR_OPEN, VENDOR_UNUSABLE } stage;
  void *state;
} VendorSlot;

typedef struct {
  const Vendor *vendor;
  // Queues the work, with a location for each operand. It is tried again after STATUS_NO_DEVICE_MEMORY.
  Status (*queue)(Stream *stream, void *state, const Location *operands, const void *parameters);
} VendorRoutine;

// NULL for an unknown name.
const Vendor *vendor_named(const char *name);
// Whether the library is allowed, installed and working on this device.
bool vendor_is_ready(Device *device, const Vendor *vendor);
// What a vendor that is ready keeps for this device.
void *vendor_state(const Device *device, const Vendor *vendor);
// Each operand is a range of a buffer on the device, for which the vendor was found ready.
Status vendor_run(Device *device, const VendorRoutine *routine, const LaunchArgument *operands, int count,
                  const void *parameters);

// A line for each of the back end's libraries. Loads them, unless they are switched off.
void vendors_describe(const Runtime *runtime, Backend backend, FILE *text);
void vendors_close(Device *device);

#endif
