#include "runtime/driver.h"

#include "runtime/system.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const Driver *const backend_drivers[] = {
    [BACKEND_CUDA] = &cuda_driver, [BACKEND_OPENCL] = &opencl_driver, [BACKEND_LUA] = &host_driver};

void inventory_report(Inventory *inventory, const char *format, ...) {
  size_t used = strlen(inventory->report);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(inventory->report + used, sizeof inventory->report - used, format, arguments);
  va_end(arguments);
}

static void refill(DeviceSearch *search) {
  *search->inventory = (Inventory){0};
  search->fill();
}

// A broken device must not hide the others. But a passing failure would lose one for good, and renumber the
// rest.
static void fill_reliably(DeviceSearch *search) {
  Inventory *inventory = search->inventory;
  refill(search);
  if (inventory->has_gap && inventory->count > 0) {
    char first_report[sizeof inventory->report];
    memcpy(first_report, inventory->report, sizeof first_report);
    refill(search);
    if (inventory->has_gap && strcmp(first_report, inventory->report) != 0) {
      inventory->count = 0;
    }
  }
}

const Inventory *inventory_search(DeviceSearch *search) {
  Inventory *inventory = search->inventory;
  lock_acquire(&search->lock);
  if (inventory->count == 0) {
    fill_reliably(search);
  }
  if (inventory->count == 0) {
    if (!*search->first_failure->report) {
      inventory_report(search->first_failure, "%s", inventory->report);
    }
    inventory = search->first_failure;
  }
  lock_release(&search->lock);
  return inventory;
}
