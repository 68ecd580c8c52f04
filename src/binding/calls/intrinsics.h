// The functions of `gpu` that device code can call, as plain Lua runs them.
#ifndef LUAGPU_INTRINSICS_H
#define LUAGPU_INTRINSICS_H

#include "binding/context.h"

extern const luaL_Reg intrinsic_functions[], mathematics_functions[];

// Its address is the registry's key for the table of lua/gpu/standard.lua.
extern const char standard_library_key;
// Likewise for lua/gpu/kernel/host.lua.
extern const char host_library_key;

#endif
