// Text that grows in a job's arena.
#include "compiler/job.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_CAPACITY = 64, SHORT_TEXT = 256 };

static char *extend(Job *job, Text *text, size_t length) {
  if (text->length + length >= text->capacity) {
    text->capacity = 2 * text->length + length + FIRST_CAPACITY;
    char *larger = job_allocate(job, text->capacity);
    text->bytes = text->length ? memcpy(larger, text->bytes, text->length) : larger;
  }
  text->length += length;
  return text->bytes + text->length - length;
}

void text_append(Job *job, Text *text, const char *bytes, size_t length) {
  memcpy(extend(job, text, length), bytes, length);
}

static void print_list(Job *job, Text *text, const char *format, va_list arguments) {
  char line[SHORT_TEXT];
  va_list copy;
  va_copy(copy, arguments);
  size_t length = (size_t)vsnprintf(line, sizeof line, format, copy);
  va_end(copy);
  if (length < sizeof line) {
    text_append(job, text, line, length);
  } else {
    (void)vsnprintf(extend(job, text, length), length + 1, format, arguments);
  }
}

void text_print(Job *job, Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_list(job, text, format, arguments);
  va_end(arguments);
}

const char *job_format(Job *job, const char *format, ...) {
  Text text = {0};
  va_list arguments;
  va_start(arguments, format);
  print_list(job, &text, format, arguments);
  va_end(arguments);
  return text.bytes;
}
