// A device's queues, and the order between them, as the runtime's own files see them.
#ifndef LUAGPU_QUEUE_H
#define LUAGPU_QUEUE_H

#include "runtime/driver.h"
#include "runtime/queues/streams.h"
#include "runtime/system.h"

// The end of a queue's first `tick` commands.
typedef struct {
  Queue *queue;
  uint64_t tick;
} Point;

// An event that others can wait for in place of any earlier point.
typedef struct {
  uint64_t tick;
  Event *event;
} Mark;

enum { MAX_MARKS = 64, MAX_FOLLOWED = 8 };

typedef TAILQ_HEAD(VerdictList, Verdict) VerdictList;

// It lasts as long as its device, so a Point never dangles.
struct Queue {
  Device *device;
  Stream *stream;
  int number;
  uint64_t tick;         // of the last command
  uint64_t finished;     // the last tick known to be
  Mark marks[MAX_MARKS]; // a ring
  uint64_t mark_count;
  Point followed[MAX_FOLLOWED]; // what it already waits for, by the other queue's number
  VerdictList backlog;          // counted: the faults that it may have to offer, oldest first
  LIST_ENTRY(Queue) in_all;
  TAILQ_ENTRY(Queue) in_spare;
};

typedef struct {
  Queue main;
  Queue *aside; // see queue_aside; NULL until it is needed
  LIST_HEAD(, Queue) all;
  TAILQ_HEAD(, Queue) spare; // released, the longest so first
  LIST_HEAD(, Marker) markers;
  LIST_HEAD(, PinnedMemory) pinned;
  int count, held; // besides the main one
  // Until a second queue is made no buffer's uses are recorded, and that queue then follows all that the
  // main one was given.
  bool is_shared;
  uint64_t unrecorded;
} Queues;

// The commands that may still be using a piece of memory.
typedef struct {
  Point point;
  size_t start, end;
  bool writes;
} Use;

typedef struct {
  Use *items;
  int count, capacity;
} Uses;

static inline bool point_is_finished(Point point) {
  return point.tick <= point.queue->finished;
}

// queue.c

void queues_init(Device *device);
// The device is idle.
void queues_close(Device *device);
// A queue that is always idle, so that what it fetches waits for no more than it must.
Status queue_aside(Device *device, Queue **queue);
// Makes the end of the queue a point that can be waited for exactly.
Status queue_mark(Queue *queue);
// Holds the queue's later commands back until the point.
Status queue_follow(Queue *queue, Point point);
// These two make the host wait, and settle no verdict.
Status queue_wait(Queue *queue);
Status point_wait(Point point);
// Gives an idle main queue a stream whose events have times, or one that is spared their cost.
Status queue_set_timed(Queue *queue, bool is_timed);

// uses.c

// Records a use by the command being queued, which then follows those that it conflicts with.
Status uses_add(Uses *uses, Use use);
// Waits for those that conflict with an access by the host.
Status uses_wait(Uses *uses, size_t start, size_t end, bool writes);
// Whether a write on `queue` would wait for another queue.
bool uses_hold_up(Uses *uses, const Queue *queue);

// marker.c and pinned.c

void markers_close(Device *device);
void pinned_close(Device *device);

#endif
