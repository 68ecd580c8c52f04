#include "runtime/vendor.h"

#include "runtime/queues/command.h"
#include "runtime/system.h"

#include <string.h>

static const Vendor *const vendors[] = {&cublas_vendor, &cufft_vendor, &clblast_vendor};

enum { VENDOR_COUNT = sizeof vendors / sizeof(const Vendor *) };
_Static_assert((int)VENDOR_COUNT <= (int)MAX_VENDORS, "a device has a slot for each");

// For the whole process.
typedef struct {
  bool is_tried, is_loaded;
  char report[PATH_BYTES + 256];
} Loading;

static const Loading *load(int index) {
  static Lock lock = LOCK_INITIALIZER;
  static Loading loadings[VENDOR_COUNT];
  Loading *loading = &loadings[index];
  lock_acquire(&lock);
  if (!loading->is_tried) {
    loading->is_tried = true;
    loading->is_loaded = vendors[index]->load(loading->report, sizeof loading->report);
  }
  lock_release(&lock);
  return loading;
}

static int index_of(const Vendor *vendor) {
  int index = 0;
  while (index < VENDOR_COUNT - 1 && vendors[index] != vendor) {
    index++;
  }
  return index;
}

const Vendor *vendor_named(const char *name) {
  for (int i = 0; i < VENDOR_COUNT; i++) {
    if (strcmp(vendors[i]->name, name) == 0) {
      return vendors[i];
    }
  }
  return NULL;
}

static void open_slot(Device *device, int index) {
  const Vendor *vendor = vendors[index];
  VendorSlot *slot = &device->vendors[index];
  Status status = load(index)->is_loaded ? STATUS_OK : STATUS_FAILED;
  if (status == STATUS_OK && vendor->open) {
    status = vendor->open(device->connection, &slot->state);
    if (status == STATUS_NO_DEVICE_MEMORY && pool_drain(device)) {
      status = vendor->open(device->connection, &slot->state);
    }
  }
  // A lack of memory may pass.
  slot->stage = status == STATUS_OK       ? VENDOR_OPEN
                : status == STATUS_FAILED ? VENDOR_UNUSABLE
                                          : VENDOR_UNTRIED;
}

bool vendor_is_ready(Device *device, const Vendor *vendor) {
  Runtime *runtime = device->runtime;
  if (runtime->vendor_policy == VENDORS_NEVER || vendor->backend != device->info.backend ||
      device_prepare(device) != STATUS_OK) {
    return false;
  }
  int index = index_of(vendor);
  if (device->vendors[index].stage == VENDOR_UNTRIED) {
    double start = runtime_clock();
    open_slot(device, index);
    runtime->stats.seconds.setup += runtime_clock() - start;
  }
  return device->vendors[index].stage == VENDOR_OPEN;
}

void *vendor_state(const Device *device, const Vendor *vendor) {
  return device->vendors[index_of(vendor)].state;
}

static Status queue_with_room(Device *device, const VendorRoutine *routine, const Location *locations,
                              const void *parameters) {
  void *state = vendor_state(device, routine->vendor);
  Status status = routine->queue(device->queue->stream, state, locations, parameters);
  if (status == STATUS_NO_DEVICE_MEMORY && pool_drain(device)) {
    status = routine->queue(device->queue->stream, state, locations, parameters);
  }
  return status;
}

Status vendor_run(Device *device, const VendorRoutine *routine, const LaunchArgument *operands, int count,
                  const void *parameters) {
  Status status = device_prepare(device);
  if (status == STATUS_OK && device->vendors[index_of(routine->vendor)].stage != VENDOR_OPEN) {
    return FAIL(&device->runtime->error, STATUS_FAILED, "%s is not in use on %s", routine->vendor->name,
                device->info.id);
  }
  status = status == STATUS_OK ? command_begin(device) : status;
  Location locations[MAX_OPERANDS];
  uint64_t bytes = 0;
  for (int i = 0; i < count && status == STATUS_OK; i++) {
    const LaunchArgument *operand = &operands[i];
    locations[i] = buffer_location(operand->buffer, operand->bits);
    bytes += operand->bytes;
    status = command_uses(operand->buffer, operand->bits, operand->bytes, !operand->only_reads);
  }
  status = status == STATUS_OK ? span_begin(device, SPAN_KERNEL, routine, bytes) : status;
  if (status != STATUS_OK) {
    return status;
  }
  status = span_end(device, queue_with_room(device, routine, locations, parameters));
  if (status != STATUS_OK) {
    return status;
  }
  device->runtime->stats.launches++;
  return device->queues.is_shared ? queue_mark(device->queue) : STATUS_OK;
}

void vendors_describe(const Runtime *runtime, Backend backend, FILE *text) {
  for (int i = 0; i < VENDOR_COUNT; i++) {
    if (vendors[i]->backend != backend) {
      continue;
    }
    const Loading *loading = runtime->vendor_policy != VENDORS_NEVER && !system_is_forked() ? load(i) : NULL;
    fprintf(text, "  %s: %s\n", vendors[i]->name,
            loading ? loading->report : "not used, since libraries are switched off");
    for (int d = 0; loading && loading->is_loaded && d < runtime->device_count; d++) {
      if (runtime->devices[d]->vendors[i].stage == VENDOR_UNUSABLE) {
        fprintf(text, "    it did not start on %s, which uses Lua kernels\n", runtime->devices[d]->info.id);
      }
    }
  }
}

void vendors_close(Device *device) {
  for (int i = 0; i < VENDOR_COUNT; i++) {
    if (device->vendors[i].stage == VENDOR_OPEN) {
      vendors[i]->close(device_is_usable(device) ? device->connection : NULL, device->vendors[i].state);
    }
  }
}
