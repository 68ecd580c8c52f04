// A file that a script names, in a box that closes it.
#ifndef LUAGPU_FILE_H
#define LUAGPU_FILE_H

#include "binding/context.h"
#include "runtime/system.h"

// The open file at `index`.
File *file_at(lua_State *L, Context *context, int index);
// Raises `failure`, after the operation and the path of the file at `index`.
_Noreturn void file_refuse(lua_State *L, int index, const char *failure);
// The same, unless it is NULL.
void file_check(lua_State *L, int index, const char *failure);

#endif
