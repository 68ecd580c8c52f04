// A Lua state with limits, which moves the box's particles in place by a script's rule.
#ifndef SANDBOX_H
#define SANDBOX_H

#include "box.h"
#include "script.h"

lua_State *sandbox_open(const Box *box);

// A new rule takes over only if its first frame works.
void sandbox_run_frame(lua_State *L, Script *script);

#endif
