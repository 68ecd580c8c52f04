// A Lua function's code, through lua_dump.
#ifndef LUAGPU_FUNCTIONS_H
#define LUAGPU_FUNCTIONS_H

#include "binding/calls/caches.h"

// Of the function at the top of the stack. Lines and names count too, since messages hold them.
int64_t function_hash(lua_State *L, const Caches *caches);
Dump dump_function(lua_State *L, Job *job, int index);

#endif
