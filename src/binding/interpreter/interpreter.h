// Hands calls to gpu/interpreter/, which runs them on the `lua` device, or checks another device's results.
#ifndef LUAGPU_INTERPRETER_H
#define LUAGPU_INTERPRETER_H

#include "binding/calls/call.h"

static inline bool device_is_interpreted(const Device *device) {
  return device_info(device)->backend == BACKEND_LUA;
}

// Calls a function of gpu/interpreter.lua with the top `argument_count` values.
void interpreter_call(lua_State *L, const char *name, int argument_count, int result_count);
// The whole of a C function that passes its arguments on to one there, which may yield.
int interpreter_forward(lua_State *L, const char *name);
// Pushes a gpu.Task: all that the interpreter needs of a call. Its routine may be NULL.
void interpreter_push_task(Call *call);
// Calls `name` with the task and, if there is one, the geometry. Returns how many results it pushed.
int interpreter_run(Call *call, const char *name, const Geometry *geometry);
// Checks the call's results, which are the top `count` values.
void interpreter_verify(Call *call, int count);
// Lets `source` find the routine of those results, which are not pending.
void interpreter_note_maker(const Call *call, int count);

extern const luaL_Reg interpreter_functions[], watch_functions[];

#endif
