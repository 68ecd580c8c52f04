// The buffer in which one launch leaves the lines that it prints, and the cells of a long fault.
#ifndef LUAGPU_JOURNAL_H
#define LUAGPU_JOURNAL_H

#include "compiler/kernel.h"
#include "runtime/runtime.h"

// None of these runs a finalizer.

Status journal_new(Device *device, const Kernel *kernel, Buffer **journal);
// Waits for the launch, and writes its lines to stdout in the order of their elements.
Status journal_print(Buffer *journal, const Kernel *kernel);
// The kernel's `fault_cells`, for the caller to free.
Status journal_fault(Buffer *journal, const Kernel *kernel, int64_t **cells);

#endif
