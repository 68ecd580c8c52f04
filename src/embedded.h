// Files that the build copies into the module. Each table is sorted, and ends with a NULL name.
#ifndef LUAGPU_EMBEDDED_H
#define LUAGPU_EMBEDDED_H

#include <string.h>

// The registry's field for the globals of the Lua files, which a module that is built beside this one shares.
#define ENVIRONMENT_KEY "gpu.environment"
// How their chunks' names start. An error is placed at the nearest line that is not in one.
#define LIBRARY_SOURCE "@[gpu]/"

typedef struct {
  const char *name;
  const char *text; // followed by a NUL
  size_t length;
} EmbeddedFile;

// The Lua files under lua/gpu/, named relative to it: "reduce.lua".
extern const EmbeddedFile embedded_lua_files[];
// The files in src/compiler/prelude/.
extern const EmbeddedFile embedded_preludes[];
// The CUDA C in src/runtime/cuda/.
extern const EmbeddedFile embedded_texts[];

// The file is there.
static inline const char *embedded_text(const EmbeddedFile *files, const char *name) {
  while (strcmp(files->name, name) != 0) {
    files++;
  }
  return files->text;
}

#endif
