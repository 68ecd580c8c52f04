// The file that holds the rule, which may change while the program runs.
#ifndef SCRIPT_H
#define SCRIPT_H

#include <lua.h>
#include <stdbool.h>

enum { MAX_SCRIPT_BYTES = 1 << 16 };

typedef struct {
  const char *path;
  char text[MAX_SCRIPT_BYTES]; // as it was last read
  size_t length;
} Script;

// A file that is missing for a moment, as when an editor saves it, has not changed.
bool script_read_if_changed(Script *script);

// Pushes the rule that the script returns, or a message. Returns Lua's status.
int script_load(const Script *script, lua_State *L);

#endif
