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

const Inventory *inventory_search(DeviceSearch *search) {
  Inventory *inventory = search->inventory;
  lock_acquire(&search->lock);
  if (inventory->count == 0) {
    *inventory->report = '\0';
    search->fill();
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
