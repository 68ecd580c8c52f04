// A device's verdicts, and the slots that its kernels write faults to.
#ifndef LUAGPU_VERDICT_H
#define LUAGPU_VERDICT_H

#include "runtime/pool.h"

enum { MAX_UNSETTLED = 4096 };

typedef struct {
  LIST_HEAD(, Verdict) all;
  VerdictList unsettled; // oldest first; holds a count of each
  Verdict *unlaunched;   // the last of them, if it has a slot and its launch is still to come
  int unsettled_count;
  Buffer slots; // MAX_UNSETTLED fault records, outside the pool; of no bytes until one is needed
  int slots_used;
  int slots_dirty; // this many must be zeroed before they are used again
} Verdicts;

void verdicts_init(Verdicts *verdicts);
// Frees every verdict of the device, which is idle, whoever holds it.
void verdicts_close(Device *device);
// The current queue's last command is the launch of `unlaunched`.
void verdicts_note_launch(Device *device);
// Passes the queue's faults, those to come included, to the main one.
void verdicts_disown(Queue *queue);
// Waits for the queue, and settles its verdicts, `wanted` if that is not NULL, and what those depend on.
Status queue_settle(Queue *queue, Verdict *wanted);

#endif
