// Slots are handed out in order, so one copy reads all that are in use. A wait settles every verdict of
// the device, and so frees every slot.
#include "runtime/device.h"

#include <stdlib.h>

enum { NO_SLOT = -1 };

struct Verdict {
  LIST_ENTRY(Verdict) in_all;
  STAILQ_ENTRY(Verdict) in_queue; // of the unsettled, and then perhaps of the backlog
  Device *device;
  int holders;
  bool settled;
  int slot;
  Verdict *culprit; // once settled: NULL, itself, or a counted ancestor that is its own culprit
  Fault fault;
  int parent_count; // 0 once settled
  Verdict *parents[];
};

void verdicts_init(Verdicts *verdicts) {
  *verdicts = (Verdicts){0};
  STAILQ_INIT(&verdicts->unsettled);
}

static void release_legend(FaultLegend *legend) {
  FaultLegend released = *legend;
  *legend = (FaultLegend){0};
  if (released.release) {
    released.release(released.data);
  }
}

static void destroy(Verdict *verdict) {
  LIST_REMOVE(verdict, in_all);
  release_legend(&verdict->fault.legend);
  free(verdict);
}

void verdicts_close(Device *device) {
  Verdicts *verdicts = &device->verdicts;
  for (Verdict *verdict = LIST_FIRST(&verdicts->all), *next; verdict; verdict = next) {
    next = LIST_NEXT(verdict, in_all);
    destroy(verdict);
  }
  if (verdicts->slots.bytes && device_is_usable(device)) {
    device->driver->memory_free(device->connection, verdicts->slots.location.memory);
  }
}

Verdict *verdict_retain(Verdict *verdict) {
  if (verdict) {
    verdict->holders++;
  }
  return verdict;
}

void verdict_release(Verdict *verdict) {
  while (verdict && --verdict->holders == 0) {
    Verdict *ancestor = verdict->culprit == verdict ? NULL : verdict->culprit;
    destroy(verdict);
    verdict = ancestor;
  }
}

bool verdict_is_settled(const Verdict *verdict) {
  return !verdict || verdict->settled;
}

Fault *verdict_fault(const Verdict *verdict) {
  return verdict && verdict->culprit ? &verdict->culprit->fault : NULL;
}

// Making verdicts

static bool may_be_faulty(const Verdict *verdict) {
  return verdict && (!verdict->settled || verdict->culprit);
}

static Status make_slots(Device *device) {
  Verdicts *verdicts = &device->verdicts;
  const Driver *driver = device->driver;
  const size_t bytes = MAX_UNSETTLED * sizeof(FaultRecord);
  Memory memory;
  Status status = driver->memory_new(device->stream, bytes, &memory);
  if (status == STATUS_NO_DEVICE_MEMORY && pool_drain(device)) {
    status = driver->memory_new(device->stream, bytes, &memory);
  }
  if (status != STATUS_OK) {
    return status;
  }
  verdicts->slots = (Buffer){.device = device, .location = {memory, 0}, .bytes = bytes};
  verdicts->slots_dirty = MAX_UNSETTLED;
  return STATUS_OK;
}

static Status prepare_slots(Device *device) {
  Verdicts *verdicts = &device->verdicts;
  Status status = verdicts->slots.bytes ? STATUS_OK : make_slots(device);
  if (status == STATUS_OK && verdicts->slots_dirty > 0) {
    status = device->driver->zero(device->stream, verdicts->slots.location,
                                  (size_t)verdicts->slots_dirty * sizeof(FaultRecord));
    if (status == STATUS_OK) {
      verdicts->slots_dirty = 0;
    }
  }
  return status;
}

// Makes room for one more verdict, and settles the parents that this device's waits would not.
static Status prepare_for_verdict(Device *device, Verdict *const *parents, int count, bool needs_slot) {
  Status status = device_prepare(device);
  for (int i = 0; i < count && status == STATUS_OK; i++) {
    if (!verdict_is_settled(parents[i]) && parents[i]->device != device) {
      status = device_finish(parents[i]->device);
    }
  }
  if (status == STATUS_OK && device->verdicts.unsettled_count == MAX_UNSETTLED) {
    status = device_finish(device);
  }
  return status == STATUS_OK && needs_slot ? prepare_slots(device) : status;
}

static Status add_verdict(Device *device, Verdict *const *parents, int count, const FaultLegend *legend,
                          LaunchArgument *slot, Verdict **result) {
  Status status = prepare_for_verdict(device, parents, count, legend != NULL);
  if (status != STATUS_OK) {
    return status;
  }
  Verdict *verdict = malloc(sizeof *verdict + (size_t)count * sizeof(Verdict *));
  if (!verdict) {
    return fail_for_host_memory(&device->runtime->error);
  }
  Verdicts *verdicts = &device->verdicts;
  *verdict = (Verdict){.device = device, .holders = 2, .slot = NO_SLOT}; // the caller and the queue
  for (int i = 0; i < count; i++) {
    if (may_be_faulty(parents[i])) {
      verdict->parents[verdict->parent_count++] = verdict_retain(parents[i]);
    }
  }
  if (legend) {
    verdict->fault.legend = *legend;
    verdict->slot = verdicts->slots_used++;
    *slot =
        (LaunchArgument){.buffer = &verdicts->slots, .bits = (uint64_t)verdict->slot * sizeof(FaultRecord)};
  }
  LIST_INSERT_HEAD(&verdicts->all, verdict, in_all);
  STAILQ_INSERT_TAIL(&verdicts->unsettled, verdict, in_queue);
  verdicts->unsettled_count++;
  *result = verdict;
  return STATUS_OK;
}

Status verdict_new(Device *device, Verdict *const *parents, int count, const FaultLegend *legend,
                   LaunchArgument *slot, Verdict **verdict) {
  if (legend) {
    Status status = add_verdict(device, parents, count, legend, slot, verdict);
    if (status != STATUS_OK) {
      FaultLegend unused = *legend;
      release_legend(&unused);
    }
    return status;
  }
  Verdict *only = NULL;
  for (int i = 0; i < count; i++) {
    if (parents[i] != only && may_be_faulty(parents[i])) {
      if (only) {
        return add_verdict(device, parents, count, NULL, NULL, verdict);
      }
      only = parents[i];
    }
  }
  *verdict = verdict_retain(only);
  return STATUS_OK;
}

// Settling

static Verdict *dequeue(VerdictQueue *queue) {
  Verdict *verdict = STAILQ_FIRST(queue);
  if (verdict) {
    STAILQ_REMOVE_HEAD(queue, in_queue);
  }
  return verdict;
}

// Keeps only faults that could be the earliest unraised one. One that nobody else holds will never be
// raised, and so rules out all that follow it.
static void prune_backlog(FaultBacklog *backlog) {
  VerdictQueue kept = STAILQ_HEAD_INITIALIZER(kept);
  bool decided = false;
  for (Verdict *verdict; (verdict = dequeue(&backlog->waiting));) {
    if (decided || verdict->fault.raised) {
      verdict_release(verdict);
    } else {
      decided = verdict->holders == 1;
      STAILQ_INSERT_TAIL(&kept, verdict, in_queue);
    }
  }
  STAILQ_CONCAT(&backlog->waiting, &kept);
}

// Its parents are settled. A fault of its own that follows a parent's is an echo of that, and is dropped.
static void settle(Verdict *verdict, const FaultRecord *record) {
  for (int i = 0; i < verdict->parent_count; i++) {
    if (!verdict->culprit) {
      verdict->culprit = verdict_retain(verdict->parents[i]->culprit);
    }
    verdict_release(verdict->parents[i]);
  }
  verdict->parent_count = 0;
  verdict->settled = true;
  if (record && !verdict->culprit) {
    verdict->fault.record = *record;
    verdict->culprit = verdict_retain(verdict); // this count is the backlog's
    STAILQ_INSERT_TAIL(&verdict->device->runtime->backlog.waiting, verdict, in_queue);
  } else {
    release_legend(&verdict->fault.legend);
  }
}

static void settle_all(Device *device, const FaultRecord *records) {
  Verdicts *verdicts = &device->verdicts;
  bool any_fault = false;
  for (Verdict *verdict; (verdict = dequeue(&verdicts->unsettled));) {
    bool faulted = records && verdict->slot != NO_SLOT && records[verdict->slot].site != 0;
    if (faulted) {
      any_fault = true;
      verdicts->slots_dirty = verdict->slot + 1;
    }
    settle(verdict, faulted ? &records[verdict->slot] : NULL);
    verdict_release(verdict);
  }
  verdicts->unsettled_count = verdicts->slots_used = 0;
  if (any_fault) {
    prune_backlog(&device->runtime->backlog);
  }
}

Status device_finish(Device *device) {
  if (!device->stream) {
    return STATUS_OK;
  }
  Status status = device_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  Verdicts *verdicts = &device->verdicts;
  Staging *staging = NULL;
  if (verdicts->slots_used > 0) {
    status = device_staging(device, &staging);
    if (status == STATUS_OK) {
      status = device->driver->download(device->stream, staging->records, verdicts->slots.location,
                                        (size_t)verdicts->slots_used * sizeof(FaultRecord));
    }
  }
  // Even after a failure: the caller may have queued a copy to memory that it is about to free.
  Status waited = device->driver->wait(device->stream);
  if (status != STATUS_OK || waited != STATUS_OK) {
    return waited != STATUS_OK ? waited : status;
  }
  settle_all(device, staging ? staging->records : NULL);
  return STATUS_OK;
}

Status runtime_finish(Runtime *runtime, Fault **fault) {
  FaultBacklog *backlog = &runtime->backlog;
  verdict_release(backlog->offered);
  backlog->offered = NULL;
  *fault = NULL;
  for (int i = 0; i < runtime->device_count; i++) {
    Status status = device_finish(runtime->devices[i]);
    if (status != STATUS_OK) {
      return status;
    }
  }
  for (Verdict *verdict; (verdict = dequeue(&backlog->waiting));) {
    if (backlog->offered || verdict->fault.raised) {
      verdict_release(verdict);
    } else {
      backlog->offered = verdict;
      *fault = &verdict->fault;
    }
  }
  return STATUS_OK;
}
