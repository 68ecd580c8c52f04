#include "runtime/message.h"

#include "runtime/system.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void message_set(Message *message, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = string_format(format, arguments);
  va_end(arguments);
  free(message->text);
  message->text = text;
}

const char *message_text(const Message *message) {
  return message->text ? message->text : "not enough memory";
}

void message_clear(Message *message) {
  free(message->text);
  message->text = NULL;
}

SizeText size_text(uint64_t bytes) {
  static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  int unit = bytes ? (63 - __builtin_clzll(bytes)) / 10 : 0;
  SizeText size;
  snprintf(size.text, sizeof size.text, "%.4g %s", (double)bytes / (double)(1ULL << 10 * unit), units[unit]);
  char *comma = strchr(size.text, ',');
  if (comma) {
    *comma = '.'; // the locale's
  }
  return size;
}
