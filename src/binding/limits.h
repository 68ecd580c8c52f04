// The limits that a host sets, and the places where a script meets them.
#ifndef LUAGPU_LIMITS_H
#define LUAGPU_LIMITS_H

#include "binding/calls/call.h"

// What the Lua files need to keep them.
extern const luaL_Reg limit_functions[];

// Pushes the public table that a host has limited, or nil. Every copy of the library in a process finds it.
int limits_push_module(lua_State *L);

// The steps that apply where `steps`, or 0 for no limit, is the default.
static inline int64_t limits_default_steps(const Context *context, int64_t steps) {
  int64_t most = context->limits.steps;
  return most > 0 && (steps == 0 || steps > most) ? most : steps;
}

// The options `steps` and `checks` in the table at `index`. Each raises if it would lift a limit, unless the
// table is the module's own.
int64_t limits_steps_option(lua_State *L, const Context *context, int index, int64_t otherwise);
bool limits_checks_option(lua_State *L, const Context *context, int index);
// Pushes the table at `index`; or under limits a copy of these options, checked, that a script cannot change.
void limits_push_options(lua_State *L, const Context *context, int index, const char *const *names);

// Each raises if the host forbids it. `operation` starts the message.
void limits_require_files(lua_State *L, const Context *context, const char *operation);
void limits_require_programs(lua_State *L, const Context *context);
void limits_require_memory(lua_State *L, const Context *context, uint64_t memory_limit);
// The same for the memory that a driver sets aside for the threads of the call's routine.
void limits_require_private_memory(const Call *call);

#endif
