// What the compiling half of the binding offers to the rest of it.
#ifndef LUAGPU_OPERATIONS_H
#define LUAGPU_OPERATIONS_H

#include "binding/context.h"

// map, generate, each and source.
extern const luaL_Reg elementwise_functions[];
// What the module's Lua files write kernels with.
extern const luaL_Reg kernel_functions[];
// gpu.kernel, and the launch of the module's own.
extern const luaL_Reg explicit_functions[];
// The functions that device code can call.
extern const luaL_Reg hand_written_functions[];
extern const luaL_Reg intrinsic_functions[];
extern const luaL_Reg mathematics_functions[];

// Takes NULL. Called before the runtime is freed.
void caches_free(Caches *caches);
// Marks the fault as raised, and raises it at its Lua line.
_Noreturn void raise_fault(lua_State *L, Fault *fault);

#endif
