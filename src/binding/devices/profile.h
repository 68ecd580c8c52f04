// Naming the commands of a profile in Lua's terms.
#ifndef LUAGPU_BINDING_PROFILE_H
#define LUAGPU_BINDING_PROFILE_H

#include "binding/context.h"

// Notes whose stack has the line of the commands to come.
void profile_follow(lua_State *L, Context *context);

#endif
