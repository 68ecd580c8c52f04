// The C functions that the compiler knows.
#ifndef LUAGPU_INTRINSICS_H
#define LUAGPU_INTRINSICS_H

#include "binding/context.h"

// Pushes a table from each such function, as a light C function, to its index for builtin_name.
void push_builtin_indices(lua_State *L);

#endif
