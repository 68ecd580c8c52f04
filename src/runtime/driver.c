#include "runtime/driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void inventory_report(Inventory *inventory, const char *format, ...) {
  size_t used = strlen(inventory->report);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(inventory->report + used, sizeof inventory->report - used, format, arguments);
  va_end(arguments);
}
