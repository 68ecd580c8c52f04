// Between Lua tables and arrays. Every `index` here is absolute.
#ifndef LUAGPU_MARSHAL_H
#define LUAGPU_MARSHAL_H

#include "binding/arrays/array.h"

// Data passes through a piece of host memory this large, which stays in the cache, not through a whole copy.
enum { CHUNK_BYTES = 1 << 20 };

// Pushes the memory through which to move `count` elements, and says how many it holds. It belongs to
// one call, because a metamethod or a finalizer may start another transfer in the middle of this one.
static inline void *push_chunk(lua_State *L, Dtype dtype, int64_t count, int64_t *capacity) {
  int size = dtype_info[dtype].size;
  *capacity = count < CHUNK_BYTES / size ? count : CHUNK_BYTES / size;
  return lua_newuserdatauv(L, (size_t)(*capacity * size), 0);
}

// A quick test that the table at the top of the stack, which has the keys 1..length, has no other. False
// means only that its keys must be looked at.
bool looks_like_bare_sequence(lua_State *L, lua_Integer length);
// For Lua: whether the table, as an element of another, is an object rather than a row.
int table_is_record(lua_State *L);
// The shape that a table has if all its rows are like the first.
void table_shape(lua_State *L, int index, Shape *shape);
// Converts all the elements of a table of that shape into `target`.
void table_read(lua_State *L, Context *context, int index, const Shape *shape, Dtype dtype, void *target);
// Pushes a table's copy on `device` (NULL for the current one). With DTYPE_NONE the type comes from the
// elements, and is f32 for floats if `single`.
Array *table_upload(lua_State *L, Context *context, int index, Device *device, Dtype dtype, bool single);
// The same for any table: one that no plain array can hold gives a composite array. As the input of
// one call, that remembers the tables that its records were.
Array *table_convert(lua_State *L, Context *context, int index, Device *device, Dtype dtype, bool single,
                     bool is_input);

// Pushes the array's elements as nested tables: new ones, or the table at `into_index` unless that is 0.
void table_download(lua_State *L, Context *context, int array_index, int into_index);

#endif
