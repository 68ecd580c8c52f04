// Arrays of records, strings and mixed values. The Lua files in gpu/composite/ keep each as a tree of plain
// arrays. Its userdata is a view of the first, which gives it a shape and a device, under another metatable.
#ifndef LUAGPU_COMPOSITE_H
#define LUAGPU_COMPOSITE_H

#include "binding/calls/call.h"

// The one at `index`, or NULL for any other value. Raises if it was freed.
Array *composite_test(lua_State *L, Context *context, int index);
// The text of its schema.
const char *composite_schema(lua_State *L, int index, size_t *length);
bool composite_is_jagged(lua_State *L, int index);
// Calls a function of gpu/composite/hooks.lua with the top `argument_count` values.
void composite_call(lua_State *L, Context *context, const char *name, int argument_count, int result_count);
// Pushes the value of a STEP_PART, STEP_DICTIONARY or STEP_RECODING.
void composite_step(Call *call, const Read *read);

// composite_results.c

// As node_push, for a routine whose results are not all plain. Returns how many arrays it pushed.
int composite_push(Call *call, Array *const *inputs);

#endif
