// The loop over a chain's elements: which of them each thread takes.
#ifndef LUAGPU_SCHEDULE_H
#define LUAGPU_SCHEDULE_H

#include "compiler/ir/ir.h"

// Returns the kernel's code, and fills in what a launch must know of it.
IrModule *schedule_chain(Job *job, const Chain *chain, const Target *target, Kernel *kernel);

#endif
