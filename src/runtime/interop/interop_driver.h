// What each back end adds for interop.h, and what the runtime's own files see of that.
#ifndef LUAGPU_INTEROP_DRIVER_H
#define LUAGPU_INTEROP_DRIVER_H

#include "runtime/interop/interop.h"
#include "runtime/queues/queue.h"

#include <stdatomic.h>

// What a driver can tell of the host's memory: its device's number, or else its context.
typedef struct {
  int number;
  void *context;
  bool is_read_only;
} Whereabouts;

// The back end is loaded. The `lua` device has only the first member and the last.
struct InteropDriver {
  bool has_addresses; // rather than handles, so that an offset can be added to one
  // Checks the pair, and fills in a context that is NULL.
  Status (*identify)(HostQueue *queue, Message *error, int *number);
  Status (*connect)(int number, void *context, Message *error, Connection **connection);
  Status (*stream_adopt)(Connection *connection, void *queue, Stream **stream);
  void *(*context_of)(const Connection *connection);
  // From now on, work is in the driver's queue by the time that its call returns.
  void *(*stream_expose)(Stream *stream);
  Status (*locate)(HostMemory memory, size_t bytes, Message *error, Whereabouts *whereabouts);
  // Checks that the connection can use the memory. `waits` for all that the host has queued in the context.
  Status (*admit)(Connection *connection, HostMemory memory, size_t bytes, bool waits);
  bool admit_retains; // so that `free_memory` must follow
  // From any thread, and with no connection.
  void (*free_memory)(void *context, Memory memory);
};

struct Keeper {
  atomic_int holders;
  void (*free_memory)(void *context, Memory memory); // or NULL
  void *context;
  Memory memory;
  void (*release)(void *data); // the host's, or NULL
  void *data;
};

typedef struct Wrapped Wrapped;

// A device's part.
typedef struct {
  Stream *stream;  // the host's; NULL until something is exposed. It is the main queue's, but for profiles
  bool is_known;   // to the host, which can then order its own work
  bool is_adopted; // at some time
  Point joined;    // the command being queued, if it follows the host's stream from another
  Event *event;    // for that
  TAILQ_HEAD(WrappedList, Wrapped) live, freed;
} Interop;

// interop.c

// Opens the device, and settles which stream is the host's.
Status interop_prepare(Device *device);
// These two come before and after a command on an exposed buffer. `status` is the command's.
Status interop_join(Device *device);
Status interop_rejoin(Device *device, Status status);
// The device is idle, and its queues are still open.
void interop_close(Device *device);

// wrapped.c

void wrapped_free(Buffer *buffer);
void wrapped_poll(Device *device);
void wrapped_close(Device *device);

#endif
