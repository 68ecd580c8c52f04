// Running a user's function in the interpreter, on values of the module's choosing.
#ifndef LUAGPU_TRIAL_H
#define LUAGPU_TRIAL_H

#include "binding/context.h"

// (function, a, b, limit): its first result; nil if it raises or takes more than `limit` instructions.
// What it prints goes nowhere.
int try_call(lua_State *L);

#endif
