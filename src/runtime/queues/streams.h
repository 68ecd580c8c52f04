// Queues, which Lua calls streams; markers, which it calls events; and pinned memory.
//
// Work on different queues may overlap. The runtime orders whatever shares bytes of a buffer, so no result
// depends on the queues that made it.
#ifndef LUAGPU_STREAMS_H
#define LUAGPU_STREAMS_H

#include "runtime/runtime.h"

typedef struct Queue Queue;
typedef struct Marker Marker;

Status queue_new(Device *device, Queue **queue);
// Its work goes on, and its faults pass to the device's main queue. It is not the selected one.
void queue_release(Queue *queue);
Device *queue_device(const Queue *queue);
// From 1; a device's main queue is 0.
int queue_number(const Queue *queue);
// Sends the work for its device to `queue`, and all other work to the main queues. Takes NULL.
void runtime_select_queue(Runtime *runtime, Queue *queue);

// A number that stands for the work queued so far.
Status queue_checkpoint(Queue *queue, uint64_t *tick);
// Whether the work up to a checkpoint is finished. Never waits.
Status queue_poll(Queue *queue, uint64_t tick, bool *is_finished);
// Waits for its work. `*fault` is as for runtime_finish, but of this queue's own launches.
Status queue_finish(Queue *queue, Fault **fault);

// The moment at which the work queued so far is finished.
Status marker_new(Queue *queue, Marker **marker);
void marker_free(Marker *marker);
Status marker_wait(Marker *marker);
Status marker_poll(Marker *marker, bool *is_reached);
// Waits for both, which must be of one device.
Status marker_seconds(Marker *earlier, Marker *later, double *seconds);
// Holds later work back until the marker is reached. For another device's marker, the host waits.
Status queue_await(Queue *queue, Marker *marker);

// Zeroed host memory that its device copies to and from while the host goes on.
typedef struct PinnedMemory PinnedMemory;

Status pinned_memory_new(Device *device, size_t bytes, PinnedMemory **memory);
// Waits for its copies. Takes NULL.
void pinned_memory_free(PinnedMemory *memory);
// Waits for the copies that a read of this range, or a write, would disturb.
Status pinned_memory_access(PinnedMemory *memory, size_t offset, size_t bytes, bool writes, char **start);
// These two do not wait. The buffer is on the memory's device.
Status pinned_memory_upload(PinnedMemory *source, size_t source_offset, Buffer *target, size_t target_offset,
                            size_t bytes);
Status pinned_memory_download(PinnedMemory *target, size_t target_offset, Buffer *source,
                              size_t source_offset, size_t bytes);

#endif
