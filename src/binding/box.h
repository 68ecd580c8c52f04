// Boxes: userdata that own C memory, so that a Lua error leaks none.
#ifndef LUAGPU_BOX_H
#define LUAGPU_BOX_H

#include "binding/context.h"

void box_type_open(lua_State *L, Context *context);
// Pushes a zeroed userdata with one user value. `release` runs on it once, when it is collected or closed.
void *box_push(lua_State *L, Context *context, size_t size, void (*release)(void *body));
// The box at `index` if it was made with this `release`; else NULL.
void *box_test(lua_State *L, Context *context, int index, void (*release)(void *body));
// The value at `index` is known to be a box or nil.
void *box_at(lua_State *L, int index);
// Runs its `release` now.
void box_release(lua_State *L, int index);

#endif
