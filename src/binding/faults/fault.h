// Putting a kernel's fault record into words.
#ifndef LUAGPU_FAULT_H
#define LUAGPU_FAULT_H

#include "binding/fusion/node.h"

// Notes what raise_fault will need about this launch. Takes over the journal, which may be NULL, even if it
// returns false for want of memory.
bool legend_new(Kernel *kernel, const Graph *graph, Buffer *journal, FaultLegend *legend);
// Waits for the launch, and writes the lines that it printed.
Status legend_print(FaultLegend legend);
// Marks the fault as raised, and raises it at its Lua line.
_Noreturn void raise_fault(lua_State *L, Fault *fault);

#endif
