// A file that a script names, in a box that closes it.
#ifndef LUAGPU_FILE_H
#define LUAGPU_FILE_H

#include "binding/context.h"
#include "runtime/system.h"

// The open file at `index`.
File *file_at(lua_State *L, Context *context, int index);
// Unless `failure` is NULL, raises it after the operation and the path of the file at `index`.
void file_check(lua_State *L, int index, const char *failure);

#endif
