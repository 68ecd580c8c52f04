// The loop over a chain's elements: which of them each thread takes.
#ifndef LUAGPU_SCHEDULE_H
#define LUAGPU_SCHEDULE_H

#include "compiler/ir/ir.h"

enum { LOCKSTEP_FUNCTION = 1 };

// How many elements of the chain a CPU might take in lockstep, or 0.
int lockstep_lanes(const Chain *chain, const Target *target);
// Returns the kernel's code, and fills in what a launch must know of it. If `lanes` is not 0, function
// LOCKSTEP_FUNCTION runs in lockstep.
IrModule *schedule_chain(Job *job, const Chain *chain, const Target *target, int lanes, Kernel *kernel);

#endif
