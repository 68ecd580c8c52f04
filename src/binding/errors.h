// The words of an error, and the user's line at which it is raised.
#ifndef LUAGPU_ERRORS_H
#define LUAGPU_ERRORS_H

#include <lua.h>
#include <stdbool.h>

// Replaces the locale's comma in the text of a number, which is at the top of the stack.
const char *use_decimal_point(lua_State *L);
// Pushes a value as a message shows it: 1.5, true, the string "x", a table.
const char *push_value_text(lua_State *L, int index);
// Of one whose source has been asked for: whether it is outside the module.
bool is_users_function(const lua_Debug *function);
// Finds the nearest caller outside the module, with its source and line. Allocates nothing.
bool find_user_frame(lua_State *L, lua_Debug *frame, int *level);
// Pushes "file:line: " for that caller, or "" if there is none.
void push_user_position(lua_State *L);
// Writes "file:line" for the function at `index`, or nothing unless it is a user's, in Lua.
void function_position(lua_State *L, int index, char *text, size_t size);
// Raises a message, formatted as by lua_pushfstring, at that position.
_Noreturn void raise_error(lua_State *L, const char *format, ...);
_Noreturn void raise_out_of_memory(lua_State *L);

#endif
