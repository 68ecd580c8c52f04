// Contexts, queues and memory that the host program also uses.
//
// Each device has one queue that the host may use: its own, adopted, or else the device's main one. A command
// on an exposed buffer takes its place in that queue's order, whichever queue it is given to.
#ifndef LUAGPU_INTEROP_H
#define LUAGPU_INTEROP_H

#include "runtime/runtime.h"

// A cl_context and a cl_command_queue, or a CUcontext and a CUstream.
typedef struct {
  void *context, *queue;
} HostQueue;

// A cl_mem and an offset in bytes, or an address and 0.
typedef struct {
  void *handle;
  size_t offset;
} HostMemory;

// Has the queue's device work in that context, with that queue as its main one.
Status runtime_adopt(Runtime *runtime, Backend backend, HostQueue queue, Device **device);
// The device of `backend` that the host most likely means. `current` may be NULL.
Status runtime_host_device(Runtime *runtime, Backend backend, Device *current, Device **device);
Status device_host_queue(Device *device, HostQueue *queue);
// Waits for the current queue, and settles no verdict.
Status device_wait_for_queue(Device *device);
int device_number_of(const Device *device);

// Wrapping

// The start of a buffer over the host's memory is a multiple of this, not of BUFFER_ALIGNMENT.
enum { WRAPPED_ALIGNMENT = 16 };

// Where the host's memory proved to be.
typedef struct {
  Device *device;
  HostMemory start; // aligned
  size_t lead;      // bytes from there to the memory, which are not ours to touch
  size_t bytes;
  bool is_read_only;
} Placement;

// `current` may be NULL. The handle is ignored if `bytes` is 0.
Status runtime_find_placement(Runtime *runtime, Backend backend, Device *current, HostMemory memory,
                              size_t bytes, Placement *place);
// An exposed buffer, of the placement's lead and bytes.
Status buffer_wrap(const Placement *place, Buffer **buffer);
// Has `release` called once the wrapped buffer is freed and its work is over. It must not call the runtime.
void buffer_set_release(Buffer *buffer, void (*release)(void *data), void *data);
// Makes the calls that are due. Never waits, unless a driver fails.
void runtime_release_wrapped(Runtime *runtime);

// Lending

// Keeps a buffer's memory allocated, even past runtime_free. Counted, from any thread.
typedef struct Keeper Keeper;

// Orders the host's queue after the buffer's work so far, or waits for that if the host knows of no queue.
Status buffer_expose(Buffer *buffer, Keeper **keeper);
// Undoes that for a buffer that is not wrapped: its later work follows the host's so far.
void buffer_conceal(Buffer *buffer);
// Takes NULL.
void keeper_release(Keeper *keeper);
HostMemory buffer_host_memory(const Buffer *buffer, size_t offset);
// A buffer of this size has an allocation to itself.
size_t buffer_least_unshared_bytes(void);
bool buffers_overlap(const Buffer *a, const Buffer *b);

#endif
