// Buffers are carved from blocks, each one allocation of the driver's and of one size class. A block of
// small buffers holds many, and any other holds one. A freed buffer can be reused at once, because the
// work of its next owner follows that of its last.
#include "runtime/device.h"
#include "runtime/quota.h"

#include <stdlib.h>

enum {
  MIB = 1 << 20,
  // Small classes are the powers of two from 2^SMALLEST_POWER to 2^SMALL_POWER.
  SMALLEST_POWER = 8,
  SMALL_POWER = 18,
  SMALL_CLASSES = SMALL_POWER - SMALLEST_POWER + 1,
  SLAB_BYTES = 2 * MIB,
  SLAB_BUFFERS = 256,
  SLABS_IN_QUOTA = 256, // at least, so that slabs with few live buffers hold little of it
  // Larger ones divide each doubling into 2^STEP_POWER steps.
  STEP_POWER = 4,
  STEPS = 1 << STEP_POWER,
  // A class grows, rather than make one queue wait for another, until this many of its free buffers are busy.
  MAX_BUSY = 16,
  MAX_TURN = 4, // in buffers: see garbage_allowance
};
_Static_assert(BUFFER_ALIGNMENT == 1 << SMALLEST_POWER, "every class is a multiple of the alignment");
_Static_assert(SMALL_CLASSES + (64 - SMALL_POWER) * STEPS <= SIZE_CLASSES, "every size has a class");

typedef struct {
  int index;
  size_t bytes;
} SizeClass;

struct Block {
  LIST_ENTRY(Block) in_all, in_class;
  TAILQ_ENTRY(Block) in_idle;
  Memory memory;
  Keeper *keeper;
  size_t bytes;
  SizeClass size_class;
  int live_count, buffer_count;
  Buffer *first_free;
  Buffer buffers[];
};

static uint64_t smaller(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

// The size is of use only up to the device's largest allocation.
static SizeClass class_of(size_t bytes) {
  size_t last = larger(bytes, BUFFER_ALIGNMENT) - 1;
  int power = 63 - __builtin_clzll(last);
  if (power < SMALL_POWER) {
    return (SizeClass){power + 1 - SMALLEST_POWER, (size_t)2 << power};
  }
  int shift = power - STEP_POWER;
  size_t steps = last >> shift;
  return (SizeClass){SMALL_CLASSES + (power - SMALL_POWER) * STEPS + (int)steps - STEPS, (steps + 1)
                                                                                             << shift};
}

// Blocks

void pool_init(Pool *pool) {
  *pool = (Pool){0};
  TAILQ_INIT(&pool->idle);
}

static void mark_idle(Pool *pool, Block *block) {
  TAILQ_INSERT_TAIL(&pool->idle, block, in_idle);
  pool->idle_bytes += block->bytes;
}

static void unmark_idle(Pool *pool, Block *block) {
  TAILQ_REMOVE(&pool->idle, block, in_idle);
  pool->idle_bytes -= block->bytes;
}

Keeper **block_keeper(Block *block) {
  return &block->keeper;
}

size_t buffer_least_unshared_bytes(void) {
  return ((size_t)1 << SMALL_POWER) + 1;
}

static void block_free(Device *device, Block *block) {
  if (block->keeper) {
    keeper_release(block->keeper);
  } else if (device_is_usable(device)) {
    device->driver->memory_free(device->connection, block->memory);
  }
  for (int i = 0; i < block->buffer_count; i++) {
    free(block->buffers[i].uses.items);
  }
  device->pool.reserved -= block->bytes;
  device->runtime->stats.bytes_reserved -= block->bytes;
  free(block);
}

// Frees the blocks that have been idle longest, until no more than `allowed` bytes are.
static void trim(Device *device, uint64_t allowed) {
  Pool *pool = &device->pool;
  if (pool->idle_bytes > allowed) {
    device_wait_quietly(device);
  }
  Block *next = TAILQ_FIRST(&pool->idle);
  while (next && pool->idle_bytes > allowed) {
    Block *block = next;
    next = TAILQ_NEXT(block, in_idle);
    unmark_idle(pool, block);
    LIST_REMOVE(block, in_class);
    LIST_REMOVE(block, in_all);
    block_free(device, block);
  }
}

bool pool_drain(Device *device) {
  bool any = device->pool.idle_bytes > 0;
  trim(device, 0);
  return any;
}

void pool_close(Device *device) {
  for (Block *block = LIST_FIRST(&device->pool.all), *next; block; block = next) {
    next = LIST_NEXT(block, in_all);
    block_free(device, block);
  }
}

static size_t buffers_per_block(const Device *device, SizeClass size_class) {
  uint64_t slab = smaller(SLAB_BYTES, device->runtime->memory_quota / SLABS_IN_QUOTA);
  return size_class.index < SMALL_CLASSES ? larger(1, smaller(SLAB_BUFFERS, slab / size_class.bytes)) : 1;
}

static Status add_block(Device *device, SizeClass size_class) {
  Pool *pool = &device->pool;
  size_t count = buffers_per_block(device, size_class);
  size_t bytes = count * size_class.bytes;
  // Some drivers allocate lazily, and would promise more than they have.
  if (pool->reserved + bytes > device->info.memory || !quota_has_room(device->runtime, bytes)) {
    return STATUS_NO_DEVICE_MEMORY;
  }
  Block *block = malloc(sizeof *block + count * sizeof(Buffer));
  if (!block) {
    return fail_for_host_memory(&device->runtime->error);
  }
  *block = (Block){.bytes = bytes, .size_class = size_class, .buffer_count = (int)count};
  Status status = device->driver->memory_new(device->queue->stream, bytes, &block->memory);
  if (status != STATUS_OK) {
    free(block);
    return status;
  }
  for (size_t i = count; i-- > 0;) {
    block->buffers[i] = (Buffer){.device = device,
                                 .location = {block->memory, i * size_class.bytes},
                                 .block = block,
                                 .next_free = block->first_free};
    block->first_free = &block->buffers[i];
  }
  LIST_INSERT_HEAD(&pool->all, block, in_all);
  LIST_INSERT_HEAD(&pool->with_room[size_class.index], block, in_class);
  mark_idle(pool, block);
  pool->reserved += bytes;
  device->runtime->stats.bytes_reserved += bytes;
  return STATUS_OK;
}

// Policy

// Memory that is too little to be worth a collection, or a call to the driver.
static uint64_t negligible_bytes(const Device *device) {
  return (uint64_t)(device->info.is_gpu ? 256 : 64) * MIB;
}

// How much may have become garbage before a miss collects. A collection can cost far more than a
// kernel, so this grows with what survives one, and lets a loop take three turns between two.
static uint64_t garbage_allowance(const Device *device, SizeClass size_class) {
  const Pool *pool = &device->pool;
  // A turn may take several buffers. One of very many must collect as it goes.
  uint64_t turn = larger(size_class.bytes, smaller(pool->last_burst_peak, MAX_TURN * size_class.bytes));
  uint64_t wanted = larger(negligible_bytes(device), larger(pool->survivors / 2, 3 * turn));
  return smaller(wanted, device->info.memory / 8);
}

// Enough for a loop to find again what it used lately.
static uint64_t idle_allowance(const Device *device, SizeClass size_class) {
  const Pool *pool = &device->pool;
  uint64_t allowed = smaller(larger(negligible_bytes(device), pool->recent_peak), device->info.memory / 4);
  uint64_t limit = device->runtime->memory_limit;
  uint64_t needed =
      pool->reserved - pool->idle_bytes + buffers_per_block(device, size_class) * size_class.bytes;
  return smaller(allowed, limit - smaller(limit, needed));
}

static void collect(Device *device, Collector collector) {
  Pool *pool = &device->pool;
  pool->recent_peak = larger(pool->used, pool->recent_peak / 2);
  if (collector.collect) {
    collector.collect(collector.data);
  }
  pool->survivors = pool->used;
}

void device_collect_ahead(Device *device, Collector collector) {
  Pool *pool = &device->pool;
  uint64_t burst = pool->burst_peak;
  // What is free now may be scratch, which the next operation will want as well.
  bool had_scratch = pool->burst < burst, is_busy = device->queue->finished < device->queue->tick;
  SizeClass size_class = class_of(pool->burst_largest);
  pool->last_burst_peak = burst > 0 ? burst : pool->last_burst_peak;
  pool->burst = pool->burst_peak = pool->burst_largest = 0;
  if (is_busy && burst > 0 && (had_scratch || LIST_EMPTY(&pool->with_room[size_class.index])) &&
      pool->used - pool->survivors + burst >= garbage_allowance(device, size_class) + size_class.bytes) {
    double start = runtime_clock();
    collect(device, collector);
    device->runtime->stats.seconds.allocate += runtime_clock() - start;
  }
}

static bool is_within_limit(const Device *device, size_t bytes) {
  uint64_t limit = device->runtime->memory_limit;
  return bytes <= limit && device->pool.live <= limit - bytes;
}

// STATUS_NO_DEVICE_MEMORY comes with no message.
static Status find_room(Device *device, size_t bytes, SizeClass size_class) {
  if (!is_within_limit(device, bytes)) {
    return STATUS_NO_DEVICE_MEMORY;
  }
  if (!LIST_EMPTY(&device->pool.with_room[size_class.index])) {
    return STATUS_OK;
  }
  trim(device, idle_allowance(device, size_class));
  quota_make_room(device->runtime, buffers_per_block(device, size_class) * size_class.bytes);
  Status status = add_block(device, size_class);
  return status == STATUS_NO_DEVICE_MEMORY && pool_drain(device) ? add_block(device, size_class) : status;
}

static Status fail_for_device_memory(Device *device, size_t bytes, const char *bound, uint64_t bound_bytes) {
  return FAIL(&device->runtime->error, STATUS_NO_DEVICE_MEMORY,
              "out of memory on %s: %s asked for, with %s in use; %s %s", device->info.id,
              size_text(bytes).text, size_text(device->pool.live).text, bound, size_text(bound_bytes).text);
}

// On success the class has a free buffer, and `bytes` are within the limit.
static Status make_room(Device *device, size_t bytes, Collector collector) {
  const DeviceInfo *info = &device->info;
  Pool *pool = &device->pool;
  if (bytes > device->runtime->memory_quota) {
    return quota_refuse(device, bytes);
  }
  if (bytes > info->max_allocation) {
    return fail_for_device_memory(device, bytes, "its largest allocation is", info->max_allocation);
  }
  SizeClass size_class = class_of(bytes);
  size_class.bytes = smaller(size_class.bytes, info->max_allocation);
  Status status = STATUS_NO_DEVICE_MEMORY;
  if (pool->used - pool->survivors < garbage_allowance(device, size_class)) {
    status = find_room(device, bytes, size_class);
  }
  if (status == STATUS_NO_DEVICE_MEMORY) {
    collect(device, collector);
    status = find_room(device, bytes, size_class);
  }
  if (status != STATUS_NO_DEVICE_MEMORY) {
    return status;
  }
  if (!quota_has_room(device->runtime, buffers_per_block(device, size_class) * size_class.bytes)) {
    return quota_refuse(device, bytes);
  }
  return is_within_limit(device, bytes)
             ? fail_for_device_memory(device, bytes, "the device has", info->memory)
             : fail_for_device_memory(device, bytes, "memory_limit is", device->runtime->memory_limit);
}

// The link to a free buffer of the class that no other queue is still using, if one can be had cheaply.
static Buffer **find_unhindered(Device *device, SizeClass size_class) {
  Pool *pool = &device->pool;
  Buffer **link = NULL;
  int busy = 0;
  for (Block *block = LIST_FIRST(&pool->with_room[size_class.index]); block;
       block = LIST_NEXT(block, in_class)) {
    for (Buffer **next = &block->first_free; *next; next = &(*next)->next_free) {
      link = next;
      if (!uses_hold_up(&(*link)->uses, device->queue) || ++busy == MAX_BUSY) {
        return link;
      }
    }
  }
  uint64_t bytes = buffers_per_block(device, size_class) * size_class.bytes;
  double start = runtime_clock();
  if (pool->idle_bytes <= device->info.memory / 8 &&
      pool->reserved + bytes <= device->runtime->memory_limit && device_is_usable(device) &&
      add_block(device, size_class) == STATUS_OK) {
    link = &LIST_FIRST(&pool->with_room[size_class.index])->first_free;
  }
  device->runtime->stats.seconds.allocate += runtime_clock() - start;
  return link;
}

// Buffers

Status buffer_new(Device *device, size_t bytes, Collector collector, Buffer **result) {
  Pool *pool = &device->pool;
  Stats *stats = &device->runtime->stats;
  int index = class_of(bytes).index;
  Block *block = LIST_FIRST(&pool->with_room[index]);
  if (!block || bytes > block->size_class.bytes || !is_within_limit(device, bytes)) {
    Status status = device_prepare(device);
    if (status != STATUS_OK) {
      return status;
    }
    double start = runtime_clock();
    status = make_room(device, bytes, collector);
    stats->seconds.allocate += runtime_clock() - start;
    if (status != STATUS_OK) {
      return status;
    }
    block = LIST_FIRST(&pool->with_room[index]);
  }
  Buffer **link = device->queues.is_shared ? find_unhindered(device, block->size_class) : &block->first_free;
  Buffer *buffer = *link;
  *link = buffer->next_free;
  block = buffer->block;
  if (!block->first_free) {
    LIST_REMOVE(block, in_class);
  }
  if (block->live_count++ == 0) {
    unmark_idle(pool, block);
  }
  buffer->bytes = bytes;
  pool->burst_largest = larger(pool->burst_largest, bytes);
  pool->burst += block->size_class.bytes;
  pool->burst_peak = larger(pool->burst_peak, pool->burst);
  pool->used += block->size_class.bytes;
  pool->recent_peak = larger(pool->recent_peak, pool->used);
  pool->live += bytes;
  stats->bytes_live += bytes;
  *result = buffer;
  return STATUS_OK;
}

void buffer_free(Buffer *buffer) {
  if (!buffer) {
    return;
  }
  Block *block = buffer->block;
  if (!block) {
    wrapped_free(buffer);
    return;
  }
  Pool *pool = &buffer->device->pool;
  if (!block->first_free) {
    LIST_INSERT_HEAD(&pool->with_room[block->size_class.index], block, in_class);
  }
  buffer->next_free = block->first_free;
  block->first_free = buffer;
  if (--block->live_count == 0) {
    mark_idle(pool, block);
  }
  pool->used -= block->size_class.bytes;
  pool->survivors = smaller(pool->survivors, pool->used);
  pool->burst -= smaller(pool->burst, block->size_class.bytes);
  pool->live -= buffer->bytes;
  buffer->device->runtime->stats.bytes_live -= buffer->bytes;
}
