// The text of the last failure.
#ifndef LUAGPU_MESSAGE_H
#define LUAGPU_MESSAGE_H

#include "runtime/runtime.h"

typedef struct {
  char *text; // NULL if the host ran out of memory
} Message;

// Replaces the text, which may be among the arguments.
__attribute__((format(printf, 2, 3))) void message_set(Message *message, const char *format, ...);
const char *message_text(const Message *message);
void message_clear(Message *message);

// Sets the message, and is `status`.
#define FAIL(message, status, ...) (message_set(message, __VA_ARGS__), status)

static inline Status fail_for_host_memory(Message *message) {
  message_clear(message);
  return STATUS_NO_HOST_MEMORY;
}

typedef struct {
  char text[24];
} SizeText;

// "12 bytes", "1.5 GiB".
SizeText size_text(uint64_t bytes);

#endif
