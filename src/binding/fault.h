// Putting a kernel's fault record into words.
#ifndef LUAGPU_FAULT_H
#define LUAGPU_FAULT_H

#include "binding/node.h"

// Notes what raise_fault will need about this launch. False without memory.
bool legend_new(Kernel *kernel, const Graph *graph, FaultLegend *legend);

#endif
