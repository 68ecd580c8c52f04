// Exposed buffers: those over the host's memory, and those of the pool that the host has borrowed.
#include "runtime/queues/command.h"

#include <stdlib.h>

struct Wrapped {
  Buffer buffer; // has no block
  Keeper *keeper;
  Event *end; // of its work, once it is freed
  TAILQ_ENTRY(Wrapped) in_list;
};

// Keepers

// With one holder. NULL without memory.
static Keeper *keeper_new(const Device *device, Memory memory, bool frees) {
  const InteropDriver *driver = device->driver->interop;
  Keeper *keeper = malloc(sizeof *keeper);
  if (keeper) {
    *keeper = (Keeper){1, frees ? driver->free_memory : NULL,
                       driver->context_of ? driver->context_of(device->connection) : NULL, memory};
  }
  return keeper;
}

// In a forked child the memory is still the parent's, which releases it.
void keeper_release(Keeper *keeper) {
  if (!keeper || atomic_fetch_sub(&keeper->holders, 1) > 1) {
    return;
  }
  if (keeper->free_memory && !system_is_forked()) {
    keeper->free_memory(keeper->context, keeper->memory);
  }
  if (keeper->release && !system_is_forked()) {
    keeper->release(keeper->data);
  }
  free(keeper);
}

// Wrapping

Status buffer_wrap(const Placement *place, Buffer **buffer) {
  Device *device = place->device;
  Status status = interop_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  const InteropDriver *driver = device->driver->interop;
  Memory memory = {.object = place->start.handle}; // CUDA's `address` has the same bits
  Wrapped *wrapped = malloc(sizeof *wrapped);
  Keeper *keeper = wrapped ? keeper_new(device, memory, place->bytes > 0 && driver->admit_retains) : NULL;
  status = keeper ? STATUS_OK : fail_for_host_memory(&device->runtime->error);
  if (status == STATUS_OK && place->bytes > 0 && driver->admit) {
    HostMemory own = {place->start.handle, place->start.offset + place->lead};
    status = driver->admit(device->connection, own, place->bytes, !device->interop.is_known);
  }
  if (status != STATUS_OK) {
    free(keeper);
    free(wrapped);
    return status;
  }
  *wrapped = (Wrapped){{.device = device,
                        .location = {memory, place->start.offset},
                        .bytes = place->lead + place->bytes,
                        .is_exposed = true},
                       keeper};
  TAILQ_INSERT_TAIL(&device->interop.live, wrapped, in_list);
  *buffer = &wrapped->buffer;
  return STATUS_OK;
}

void buffer_set_release(Buffer *buffer, void (*release)(void *data), void *data) {
  Keeper *keeper = ((Wrapped *)buffer)->keeper;
  keeper->release = release;
  keeper->data = data;
}

static void finish(struct WrappedList *list, Wrapped *wrapped) {
  TAILQ_REMOVE(list, wrapped, in_list);
  device_free_event(wrapped->buffer.device, wrapped->end);
  keeper_release(wrapped->keeper);
  free(wrapped->buffer.uses.items);
  free(wrapped);
}

static bool may_be_at_work(const Device *device) {
  bool is_busy = false;
  for (const Queue *queue = LIST_FIRST(&device->queues.all); queue; queue = LIST_NEXT(queue, in_all)) {
    is_busy |= queue->finished != queue->tick;
  }
  return is_busy && device->driver->event_record && device_is_usable(device);
}

// The host's stream follows all the work on the buffer, so one event there covers it.
void wrapped_free(Buffer *buffer) {
  Wrapped *wrapped = (Wrapped *)buffer;
  Device *device = buffer->device;
  Interop *interop = &device->interop;
  if (wrapped->keeper->release && may_be_at_work(device)) {
    if (device->driver->event_record(interop->stream, MOMENT_UNTIMED, &wrapped->end) == STATUS_OK) {
      TAILQ_REMOVE(&interop->live, wrapped, in_list);
      TAILQ_INSERT_TAIL(&interop->freed, wrapped, in_list);
      return;
    }
    device_wait_quietly(device);
  }
  finish(&interop->live, wrapped);
}

void wrapped_poll(Device *device) {
  struct WrappedList *freed = &device->interop.freed;
  for (Wrapped *wrapped = TAILQ_FIRST(freed), *next; wrapped; wrapped = next) {
    next = TAILQ_NEXT(wrapped, in_list);
    bool is_over = !may_be_at_work(device);
    if (!is_over && device->driver->event_poll(device->connection, wrapped->end, &is_over) != STATUS_OK) {
      device_wait_quietly(device);
    } else if (!is_over) {
      return;
    }
    finish(freed, wrapped);
  }
}

void runtime_release_wrapped(Runtime *runtime) {
  for (int i = 0; i < runtime->device_count; i++) {
    wrapped_poll(runtime->devices[i]);
  }
}

void wrapped_close(Device *device) {
  struct WrappedList *lists[] = {&device->interop.freed, &device->interop.live};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
    for (Wrapped *wrapped = TAILQ_FIRST(lists[i]), *next; wrapped; wrapped = next) {
      next = TAILQ_NEXT(wrapped, in_list);
      finish(lists[i], wrapped);
    }
  }
}

// Lending

// A command that does nothing, but stands among the others as a write of the whole buffer.
static Status touch(Buffer *buffer) {
  Status status = command_begin(buffer->device);
  status = status == STATUS_OK ? command_uses(buffer, 0, buffer->bytes, true) : status;
  return interop_rejoin(buffer->device, status);
}

Status buffer_expose(Buffer *buffer, Keeper **result) {
  Device *device = buffer->device;
  Status status = interop_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  Keeper **keeper = buffer->block ? block_keeper(buffer->block) : &((Wrapped *)buffer)->keeper;
  if (!*keeper && !(*keeper = keeper_new(device, buffer->location.memory, true))) {
    return fail_for_host_memory(&device->runtime->error);
  }
  bool was_exposed = buffer->is_exposed;
  buffer->is_exposed = true;
  status = touch(buffer);
  status = status == STATUS_OK && !device->interop.is_known ? queue_wait(device->queue) : status;
  if (status != STATUS_OK) {
    buffer->is_exposed = was_exposed;
    return status;
  }
  atomic_fetch_add(&(*keeper)->holders, 1);
  *result = *keeper;
  return STATUS_OK;
}

void buffer_conceal(Buffer *buffer) {
  if (device_is_usable(buffer->device)) {
    touch(buffer); // which waits if it fails
  }
  buffer->is_exposed = false;
}

HostMemory buffer_host_memory(const Buffer *buffer, size_t offset) {
  Location location = buffer_location(buffer, offset);
  return buffer->device->driver->interop->has_addresses
             ? (HostMemory){(void *)((uintptr_t)location.memory.object + location.offset), 0}
             : (HostMemory){location.memory.object, location.offset};
}

bool buffers_overlap(const Buffer *a, const Buffer *b) {
  HostMemory first = buffer_host_memory(a, 0), second = buffer_host_memory(b, 0);
  if (a->device != b->device ||
      (!a->device->driver->interop->has_addresses && first.handle != second.handle)) {
    return false;
  }
  uintptr_t a_start = (uintptr_t)first.handle + first.offset,
            b_start = (uintptr_t)second.handle + second.offset;
  return a_start < b_start + b->bytes && b_start < a_start + a->bytes;
}
