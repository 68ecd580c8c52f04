// The C functions that the compiler knows.
#ifndef LUAGPU_INTRINSICS_H
#define LUAGPU_INTRINSICS_H

#include "binding/context.h"

// Pushes a table from each such function, as a light C function, to its index for builtin_name.
void push_builtin_indices(lua_State *L);

// Its address is the registry's key for the table of lua/gpu/standard.lua.
extern const char standard_library_key;
// Likewise for lua/gpu/kernel/host.lua.
extern const char host_library_key;

#endif
