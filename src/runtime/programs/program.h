// A device's programs in memory.
#ifndef LUAGPU_PROGRAM_H
#define LUAGPU_PROGRAM_H

#include "runtime/runtime.h"
#include "runtime/system.h"

enum { PROGRAM_BUCKETS = 512 };

typedef struct {
  LIST_HEAD(, Program) buckets[PROGRAM_BUCKETS];
  TAILQ_HEAD(, Program) released; // held by nobody, the longest so first
  int released_count;
} Programs;

void programs_init(Programs *programs);
// Frees every program of the device, which is idle, whoever holds it.
void programs_close(Device *device);

#endif
