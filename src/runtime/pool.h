// A device's memory pool.
#ifndef LUAGPU_POOL_H
#define LUAGPU_POOL_H

#include "runtime/interop/interop.h"
#include "runtime/queues/queue.h"

typedef struct Block Block;

struct Buffer {
  Device *device;
  Location location;
  Uses uses;       // they outlast its owner, and so order the next
  size_t bytes;    // as asked for
  Block *block;    // NULL over the host's memory
  bool is_exposed; // see interop.h
  Buffer *next_free;
};

enum { SIZE_CLASSES = 768 };

typedef struct {
  LIST_HEAD(, Block) all;
  LIST_HEAD(, Block) with_room[SIZE_CLASSES];
  TAILQ_HEAD(, Block) idle; // with no live buffer, the longest so first
  uint64_t live;            // bytes asked for by live buffers
  uint64_t used;            // the same, rounded up to their classes
  uint64_t reserved, idle_bytes;
  uint64_t survivors;   // the least that `used` has been since the last collection
  uint64_t recent_peak; // of `used`; halved at each collection
  uint64_t burst;       // how much `used` has grown since device_collect_ahead
  uint64_t burst_peak, last_burst_peak;
  size_t burst_largest; // of its buffers
} Pool;

void pool_init(Pool *pool);
// Gives the idle memory back to the driver, and returns whether there was any.
bool pool_drain(Device *device);
// Frees every buffer. The device is idle.
void pool_close(Device *device);
// NULL until a buffer of the block is lent. From then on it is the keeper that frees the memory.
Keeper **block_keeper(Block *block);

#endif
