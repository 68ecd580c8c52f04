// The parts that luaopen_gpu puts together.
#ifndef LUAGPU_MODULE_H
#define LUAGPU_MODULE_H

#include "binding/context.h"

// Pushes this copy of the library's public table, opening it if need be.
Context *module_push(lua_State *L);
// Pushes a module such as "gpu.image", made by its Lua file. It belongs to the state's `gpu`, even if a host
// opened that from another copy of the library.
void module_push_part(lua_State *L, const char *name);

// Makes the arrays' metatable, and stores it and their table of methods, for the Lua files to fill, in
// the table at the top of the stack.
void array_type_open(lua_State *L, Context *context, int context_index);
// The same for the metatable of composite arrays.
void composite_type_open(lua_State *L, Context *context, int context_index);

// map, generate and each; and the text of a pending array.
extern const luaL_Reg elementwise_functions[], source_functions[];
// gpu.kernel and the launch of the module's own; and gpu.program.
extern const luaL_Reg explicit_functions[], hand_written_functions[];
// What the algorithms are written with.
extern const luaL_Reg callable_functions[], algorithm_functions[];
// What the Lua files build composite arrays with.
extern const luaL_Reg composite_functions[], column_functions[];
// Views, eval, free, and what else looks at one array.
extern const luaL_Reg array_functions[];
// Making arrays, and moving their elements.
extern const luaL_Reg transfer_functions[];
// Devices, statistics and settings.
extern const luaL_Reg device_functions[];
// Streams and events, pinned arrays, and profiles.
extern const luaL_Reg stream_functions[], pinned_functions[], profile_functions[];
// Files, and the arrays and pictures in them.
extern const luaL_Reg file_functions[], item_functions[], image_functions[];
// Vendors' libraries.
extern const luaL_Reg vendor_functions[];

// Runs the embedded Lua files, which see the table at `core_index` as "gpu.core", and pushes their private
// `require`, and then the public table.
void push_public_table(lua_State *L, int core_index);

#endif
