// Whether a hand-written program depends on more than its text and the vendor's headers.
#ifndef LUAGPU_RUNTIME_INCLUDES_H
#define LUAGPU_RUNTIME_INCLUDES_H

#include <stdbool.h>

// True if in doubt.
bool includes_users_file(const char *text);

#endif
