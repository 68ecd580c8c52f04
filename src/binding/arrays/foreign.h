// Arrays of other modules. A userdata with the metamethod `__gpu` takes over any operation that is given it:
// gpu.name(...) becomes __gpu("name", ...).
#ifndef LUAGPU_FOREIGN_H
#define LUAGPU_FOREIGN_H

#include "binding/context.h"

bool foreign_test(lua_State *L, int index);
// The index of the first such array on the stack, or 0.
int foreign_find(lua_State *L, Context *context);
// Hands the array at `index` the operation, whose arguments are the whole stack. Returns how many results.
int foreign_call(lua_State *L, int index, const char *operation);

#endif
