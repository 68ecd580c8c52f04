// The C functions that the compiler knows: those of Lua's libraries, and the intrinsics.
#ifndef LUAGPU_BUILTINS_H
#define LUAGPU_BUILTINS_H

#include "binding/calls/caches.h"

// Pushes a table from each such function, as a light C function, to its index for builtin_name.
void push_builtin_indices(lua_State *L);
// Lua's own function of this builtin's name, whatever the program has done to its libraries.
lua_CFunction builtin_function(lua_State *L, Context *context, const char *name);
// As Host's `fold`.
Constants fold_builtin(lua_State *L, Context *context, Job *job, const char *name, Constants arguments);

#endif
