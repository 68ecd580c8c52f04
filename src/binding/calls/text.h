// What the compiler asks of the Lua state for strings: their bytes on the device, and its string library.
#ifndef LUAGPU_BINDING_TEXT_H
#define LUAGPU_BINDING_TEXT_H

#include "binding/calls/call.h"

// Takes a STEP_BYTES.
void push_bytes_of_read(const Call *call, const Read *read);
// Lua's own function of this builtin's name, whatever the program has done to its libraries.
lua_CFunction builtin_function(lua_State *L, Context *context, const char *name);
// As Host's `fold`.
Constants fold_builtin(lua_State *L, Context *context, Job *job, const char *name, Constants arguments);

#endif
