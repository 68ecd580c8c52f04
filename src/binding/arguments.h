// Shapes, dtypes and options, as the API's conventions spell them.
#ifndef LUAGPU_ARGUMENTS_H
#define LUAGPU_ARGUMENTS_H

#include "binding/arrays/array.h"

// The limit on an array's elements, which keeps every size in bytes far from overflow.
#define MAX_ELEMENTS ((int64_t)1 << 48)

// Whether the value is a number with an integer value; a numeric string is not.
bool test_integer(lua_State *L, int index, lua_Integer *value);
// The same, or an error that starts with `what`.
lua_Integer check_integer(lua_State *L, int index, const char *what);
// The string at `index`. NULL for any other type, and for a string with a zero byte, which would pass
// for its first part.
const char *test_name(lua_State *L, int index);
// A count or a list of counts.
void check_shape(lua_State *L, int index, Shape *shape);
// Sets `shape->count` from the extents; raises if it is past the limit on elements.
void count_shape(lua_State *L, Shape *shape);
Dtype check_dtype(lua_State *L, int index);
// Checks the options at the absolute `index`: nothing, nil, a dtype's name (replaced by {dtype = name}),
// or a table whose keys are all among the NULL-ended `names`. Returns whether a table is there now.
bool check_options(lua_State *L, int index, const char *const *names);
// The option `name` of the table at `index`, which must be a boolean if it is given.
bool boolean_option(lua_State *L, int index, const char *name, bool otherwise);
// The option `precision` there, "f32" or "f64", as "is it single?".
bool precision_option(lua_State *L, int index, bool otherwise);
// The option `steps` there: a positive count, or false for no limit, which is 0.
int64_t steps_option(lua_State *L, int index, int64_t otherwise);

#endif
