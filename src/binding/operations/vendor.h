// Calling a vendor's library on arrays.
#ifndef LUAGPU_BINDING_VENDOR_H
#define LUAGPU_BINDING_VENDOR_H

#include "binding/arrays/array.h"
#include "runtime/vendor.h"

// The operands are the `count` arrays at the bottom of the stack, none of them empty. The first `input_count`
// are read, and their faults pass to the rest, which are written. `name` is the command's in a profile.
void vendor_call(lua_State *L, Context *context, const VendorRoutine *routine, const char *name,
                 int input_count, int count, const void *parameters);

#endif
