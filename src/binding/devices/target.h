// What the compiler is told of a device.
#ifndef LUAGPU_TARGET_H
#define LUAGPU_TARGET_H

#include "binding/context.h"
#include "compiler/compiler.h"

Target device_target(const Context *context, const Device *device);
bool uses_gpu_schedule(const Context *context, const Device *device);
// The one that the string at `index` names.
Dialect check_dialect(lua_State *L, int index);
// The device's own target if it speaks the dialect; else an NVIDIA GPU's.
Target dialect_target(const Context *context, const Device *device, Dialect dialect);

#endif
