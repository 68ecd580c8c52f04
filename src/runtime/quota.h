// The host's limit on the memory that one runtime holds from all its drivers.
#ifndef LUAGPU_QUOTA_H
#define LUAGPU_QUOTA_H

#include "runtime/runtime.h"

bool quota_has_room(const Runtime *runtime, uint64_t bytes);
// The same, once the pools have given back as much as that takes.
bool quota_make_room(Runtime *runtime, uint64_t bytes);
// Sets the message, and gives STATUS_NO_DEVICE_MEMORY.
Status quota_refuse(Device *device, uint64_t bytes);

#endif
