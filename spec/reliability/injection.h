// Makes the library's allocations and driver calls fail, and counts what it holds.
//
// A host links libluagpu.a with the linker's --wrap for malloc and its kin, and for dlsym, through which the
// library fills its tables of the drivers' functions. So the library itself has no switch for any of this.
#ifndef SPEC_INJECTION_H
#define SPEC_INJECTION_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { LUA_ALLOCATION, C_ALLOCATION, DRIVER_CALL } Occasion;

// The host defines this: whether the call of the function `name` fails. Any thread may ask.
bool should_fail(Occasion occasion, const char *name);

// A failing wait then still waits. Nothing could make it safe to go on while no wait ever does.
extern bool failed_waits_finish;
// All states then get one OpenCL context. A GPU's driver takes a third of a second to make each.
extern bool reuses_context;

long live_allocations(void);
// Contexts, queues, events, memory, programs and kernels.
long live_driver_objects(void);

#endif
