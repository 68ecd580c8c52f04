// lua-gpu's public header, for hosts that link the library: luaL_requiref(L, "gpu", luaopen_gpu, 0).
#ifndef LUAGPU_H
#define LUAGPU_H

#ifdef __cplusplus
extern "C" {
#endif

#include <lua.h>
#include <stdint.h>

// Pushes the module's table, which is the same one each time for one Lua state. Opens no driver.
__attribute__((visibility("default"))) int luaopen_gpu(lua_State *L);

// Limits
//
// They hold for the whole Lua state, and a script cannot lift them; docs/limits.md says what they cover. Set
// them before any script runs. A later call replaces the earlier one's value. Each opens the module if need
// be, so like luaL_requiref it raises if Lua runs out of memory.

// Bytes of arrays on all devices together, pinned ones included; 0 for no limit.
__attribute__((visibility("default"))) void luagpu_limit_memory(lua_State *L, uint64_t bytes);
// The default and the greatest value of the option `steps`; 0 for no limit.
__attribute__((visibility("default"))) void luagpu_limit_steps(lua_State *L, uint64_t steps);

#define LUAGPU_FORBID_PROGRAMS 1U  // gpu.program
#define LUAGPU_FORBID_UNCHECKED 2U // the option `checks = false`
#define LUAGPU_FORBID_FILES 4U     // whatever takes a path, and the cache's settings
#define LUAGPU_FORBID_ALL (~0U)    // those, and any that a later version adds

// Takes any of those, joined with `|`; 0 allows everything.
__attribute__((visibility("default"))) void luagpu_forbid(lua_State *L, unsigned what);

#ifdef __cplusplus
}
#endif

#endif
