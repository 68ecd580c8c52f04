// A device's verdicts, and the slots that its kernels write faults to.
#ifndef LUAGPU_VERDICT_H
#define LUAGPU_VERDICT_H

#include "runtime/pool.h"

enum { MAX_UNSETTLED = 4096 };

typedef STAILQ_HEAD(VerdictQueue, Verdict) VerdictQueue;

typedef struct {
  LIST_HEAD(, Verdict) all;
  VerdictQueue unsettled; // oldest first; holds a count of each
  int unsettled_count;
  Buffer slots; // MAX_UNSETTLED fault records, outside the pool; of no bytes until one is needed
  int slots_used;
  int slots_dirty; // this many must be zeroed before the next is used
} Verdicts;

// The faults that runtime_finish may have to offer. It holds a count of each verdict.
typedef struct {
  VerdictQueue waiting; // oldest first
  Verdict *offered;
} FaultBacklog;

void verdicts_init(Verdicts *verdicts);
// Frees every verdict of the device, which is idle, whoever holds it.
void verdicts_close(Device *device);

#endif
