// Devices as Lua values.
#ifndef LUAGPU_DEVICES_H
#define LUAGPU_DEVICES_H

#include "binding/context.h"

// Pushes the device's table, which is the same one each time.
void push_device(lua_State *L, Context *context, Device *device);
// Such a table, or an id such as "cuda:0".
Device *check_device(lua_State *L, Context *context, int index);
// Waits for every device, and raises the earliest fault that has not been.
void finish_all_work(lua_State *L, Context *context);

#endif
