// Files that the build copies into the module. Each table is sorted, and ends with a NULL name.
#ifndef LUAGPU_EMBEDDED_H
#define LUAGPU_EMBEDDED_H

#include <stddef.h>

typedef struct {
  const char *name;
  const char *text; // followed by a NUL
  size_t length;
} EmbeddedFile;

// The Lua files under lua/gpu/, named relative to it: "reduce.lua".
extern const EmbeddedFile embedded_lua_files[];
// The files in src/compiler/prelude/.
extern const EmbeddedFile embedded_preludes[];

#endif
