// lua-gpu's public header, for hosts that link the library: luaL_requiref(L, "gpu", luaopen_gpu, 0).
#ifndef LUAGPU_H
#define LUAGPU_H

#ifdef __cplusplus
extern "C" {
#endif

#include <lua.h>

// Pushes the module's table, which is the same one each time for one Lua state. Opens no driver.
__attribute__((visibility("default"))) int luaopen_gpu(lua_State *L);

#ifdef __cplusplus
}
#endif

#endif
