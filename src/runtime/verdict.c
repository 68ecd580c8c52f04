// Slots are handed out in order, so one copy reads all that are in use, and they are free again once every
// verdict of the device is settled. A wait for one queue settles its own and their ancestors.
#include "runtime/queues/command.h"

#include <stdlib.h>

enum { NO_SLOT = -1 };

struct Verdict {
  LIST_ENTRY(Verdict) in_all;
  TAILQ_ENTRY(Verdict) in_list; // of the unsettled, and then perhaps of its owner's backlog
  Queue *owner;
  Point launch;
  uint64_t serial;
  int holders;
  bool settled, is_wanted;
  int slot;
  Verdict *culprit; // once settled: NULL, itself, or a counted ancestor that is its own culprit
  Fault fault;
  int parent_count; // 0 once settled
  Verdict *parents[];
};

void verdicts_init(Verdicts *verdicts) {
  *verdicts = (Verdicts){0};
  TAILQ_INIT(&verdicts->unsettled);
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
  free(verdicts->slots.uses.items);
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
  Status status = driver->memory_new(device->queue->stream, bytes, &memory);
  if (status == STATUS_NO_DEVICE_MEMORY && pool_drain(device)) {
    status = driver->memory_new(device->queue->stream, bytes, &memory);
  }
  if (status != STATUS_OK) {
    return status;
  }
  verdicts->slots = (Buffer){.device = device, .location = {memory, 0}, .bytes = bytes};
  verdicts->slots_dirty = MAX_UNSETTLED;
  return STATUS_OK;
}

// Kernels count as readers of the slots: each has its own, and they need only follow this.
static Status zero_slots(Device *device) {
  Verdicts *verdicts = &device->verdicts;
  size_t bytes = (size_t)verdicts->slots_dirty * sizeof(FaultRecord);
  Status status = command_begin(device);
  status = status == STATUS_OK ? command_uses(&verdicts->slots, 0, bytes, true) : status;
  status = status == STATUS_OK ? device->driver->zero(device->queue->stream, verdicts->slots.location, bytes)
                               : status;
  if (status != STATUS_OK) {
    return status;
  }
  verdicts->slots_dirty = 0;
  return device->queues.is_shared ? queue_mark(device->queue) : STATUS_OK;
}

static Status prepare_slots(Device *device) {
  Verdicts *verdicts = &device->verdicts;
  Status status = verdicts->slots.bytes ? STATUS_OK : make_slots(device);
  return status == STATUS_OK && verdicts->slots_dirty > 0 && verdicts->slots_used == 0 ? zero_slots(device)
                                                                                       : status;
}

// Makes room for one more verdict, and settles the parents that this device's waits would not.
static Status prepare_for_verdict(Device *device, Verdict *const *parents, int count, bool needs_slot) {
  Status status = device_prepare(device);
  for (int i = 0; i < count && status == STATUS_OK; i++) {
    if (!verdict_is_settled(parents[i]) && parents[i]->owner->device != device) {
      status = verdict_settle(parents[i]);
    }
  }
  const Verdicts *verdicts = &device->verdicts;
  if (status == STATUS_OK &&
      (verdicts->unsettled_count == MAX_UNSETTLED || verdicts->slots_used == MAX_UNSETTLED)) {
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
  *verdict = (Verdict){.owner = device->queue,
                       .launch = {device->queue},
                       .serial = device->runtime->verdict_count++,
                       .holders = 2, // the caller and the list
                       .slot = NO_SLOT};
  for (int i = 0; i < count; i++) {
    if (may_be_faulty(parents[i])) {
      verdict->parents[verdict->parent_count++] = verdict_retain(parents[i]);
    }
  }
  if (legend) {
    verdict->fault.legend = *legend;
    verdict->slot = verdicts->slots_used++;
    *slot = (LaunchArgument){.buffer = &verdicts->slots,
                             .bits = (uint64_t)verdict->slot * sizeof(FaultRecord),
                             .only_reads = true};
    verdicts->unlaunched = verdict;
  }
  LIST_INSERT_HEAD(&verdicts->all, verdict, in_all);
  TAILQ_INSERT_TAIL(&verdicts->unsettled, verdict, in_list);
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

void verdicts_note_launch(Device *device) {
  device->verdicts.unlaunched->launch = (Point){device->queue, device->queue->tick};
  device->verdicts.unlaunched = NULL;
}

void verdicts_disown(Queue *queue) {
  Device *device = queue->device;
  Queue *main = &device->queues.main;
  for (Verdict *verdict = TAILQ_FIRST(&device->verdicts.unsettled); verdict;
       verdict = TAILQ_NEXT(verdict, in_list)) {
    verdict->owner = verdict->owner == queue ? main : verdict->owner;
  }
  TAILQ_CONCAT(&main->backlog, &queue->backlog, in_list);
}

// Settling

// Keeps only faults that could be the earliest unraised one. One that nobody else holds will never be
// raised, and so rules out all that follow it. Returns the first that is kept.
static Verdict *prune_backlog(VerdictList *backlog) {
  Verdict *first = NULL;
  bool decided = false;
  for (Verdict *verdict = TAILQ_FIRST(backlog), *next; verdict; verdict = next) {
    next = TAILQ_NEXT(verdict, in_list);
    if (decided || verdict->fault.raised) {
      TAILQ_REMOVE(backlog, verdict, in_list);
      verdict_release(verdict);
    } else {
      decided = verdict->holders == 1;
      first = first ? first : verdict;
    }
  }
  return first;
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
    TAILQ_INSERT_TAIL(&verdict->owner->backlog, verdict, in_list);
  } else {
    release_legend(&verdict->fault.legend);
  }
}

static void settle_wanted(Device *device, const FaultRecord *records) {
  Verdicts *verdicts = &device->verdicts;
  bool any_fault = false;
  verdicts->unlaunched = NULL;
  for (Verdict *verdict = TAILQ_FIRST(&verdicts->unsettled), *next; verdict; verdict = next) {
    next = TAILQ_NEXT(verdict, in_list);
    if (!verdict->is_wanted) {
      continue;
    }
    TAILQ_REMOVE(&verdicts->unsettled, verdict, in_list);
    verdicts->unsettled_count--;
    bool faulted = records && verdict->slot != NO_SLOT && records[verdict->slot].site != 0;
    any_fault |= faulted;
    if (faulted && verdict->slot >= verdicts->slots_dirty) {
      verdicts->slots_dirty = verdict->slot + 1;
    }
    settle(verdict, faulted ? &records[verdict->slot] : NULL);
    verdict_release(verdict);
  }
  if (verdicts->unsettled_count == 0) {
    verdicts->slots_used = 0;
  }
  for (Queue *queue = LIST_FIRST(&device->queues.all); any_fault && queue; queue = LIST_NEXT(queue, in_all)) {
    prune_backlog(&queue->backlog);
  }
}

typedef struct {
  int first, end;
} SlotRange;

// Marks the verdicts that a wait for the queue is to settle, and has it follow their launches.
static Status choose_wanted(Queue *queue, SlotRange *slots) {
  VerdictList *unsettled = &queue->device->verdicts.unsettled;
  Status status = STATUS_OK;
  for (Verdict *verdict = TAILQ_LAST(unsettled, VerdictList); verdict && status == STATUS_OK;
       verdict = TAILQ_PREV(verdict, VerdictList, in_list)) {
    verdict->is_wanted |= verdict->owner == queue;
    for (int i = 0; verdict->is_wanted && i < verdict->parent_count; i++) {
      verdict->parents[i]->is_wanted = true;
    }
    if (verdict->is_wanted && verdict->slot != NO_SLOT) {
      *slots = (SlotRange){verdict->slot, slots->end ? slots->end : verdict->slot + 1};
      status = queue_follow(queue, verdict->launch);
    }
  }
  return status;
}

Status queue_settle(Queue *queue, Verdict *wanted) {
  Device *device = queue->device;
  Status status = device_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  if (wanted) {
    wanted->is_wanted = true;
  }
  SlotRange slots = {0};
  Staging *staging = NULL;
  status = choose_wanted(queue, &slots);
  if (status == STATUS_OK && slots.end > 0) {
    status = device_staging(device, &staging);
    if (status == STATUS_OK) {
      status = device->driver->download(
          queue->stream, staging->records + slots.first,
          buffer_location(&device->verdicts.slots, (size_t)slots.first * sizeof(FaultRecord)),
          (size_t)(slots.end - slots.first) * sizeof(FaultRecord));
    }
  }
  // Even after a failure: the caller may have queued a copy to memory that it is about to free.
  Status waited = queue_wait(queue);
  if (status != STATUS_OK || waited != STATUS_OK) {
    return waited != STATUS_OK ? waited : status;
  }
  settle_wanted(device, staging ? staging->records : NULL);
  return STATUS_OK;
}

Status verdict_settle(Verdict *verdict) {
  if (verdict_is_settled(verdict)) {
    return STATUS_OK;
  }
  Device *device = verdict->owner->device;
  Queue *queue = device->queue;
  // Only a program that overlaps its work gains by not waiting for the rest of the current queue.
  bool overlaps = device->queues.is_shared || !LIST_EMPTY(&device->queues.pinned);
  Status status = overlaps ? queue_aside(device, &queue) : STATUS_OK;
  return status == STATUS_OK ? queue_settle(queue, verdict) : status;
}

Status device_finish(Device *device) {
  Queues *queues = &device->queues;
  Status status = STATUS_OK;
  for (Queue *queue = LIST_FIRST(&queues->all); device->is_open && queue && status == STATUS_OK;
       queue = LIST_NEXT(queue, in_all)) {
    bool is_idle =
        queue != &queues->main && queue->finished == queue->tick && TAILQ_EMPTY(&device->verdicts.unsettled);
    status = is_idle ? STATUS_OK : queue_settle(queue, NULL);
  }
  queues->is_shared &= status != STATUS_OK || queues->held > 0;
  wrapped_poll(device);
  return status;
}

// Offering faults

// Empties the backlog of the queue, which may be NULL.
static Fault *offer(Runtime *runtime, Queue *queue) {
  verdict_release(runtime->offered);
  runtime->offered = NULL;
  for (Verdict *verdict = queue ? TAILQ_FIRST(&queue->backlog) : NULL, *next; verdict; verdict = next) {
    next = TAILQ_NEXT(verdict, in_list);
    TAILQ_REMOVE(&queue->backlog, verdict, in_list);
    if (runtime->offered || verdict->fault.raised) {
      verdict_release(verdict);
    } else {
      runtime->offered = verdict;
    }
  }
  return verdict_fault(runtime->offered);
}

Status queue_finish(Queue *queue, Fault **fault) {
  Status status = queue_settle(queue, NULL);
  if (fault) {
    *fault = status == STATUS_OK ? offer(queue->device->runtime, queue) : NULL;
  }
  return status;
}

Status runtime_finish(Runtime *runtime, Fault **fault) {
  Queue *earliest = NULL;
  for (int i = 0; i < runtime->device_count; i++) {
    Device *device = runtime->devices[i];
    Status status = device_finish(device);
    if (status != STATUS_OK) {
      return status;
    }
    for (Queue *queue = LIST_FIRST(&device->queues.all); queue; queue = LIST_NEXT(queue, in_all)) {
      const Verdict *first = prune_backlog(&queue->backlog);
      earliest =
          first && (!earliest || first->serial < TAILQ_FIRST(&earliest->backlog)->serial) ? queue : earliest;
    }
  }
  if (fault) {
    *fault = offer(runtime, earliest);
  }
  return STATUS_OK;
}
