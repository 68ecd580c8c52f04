// Which commands may still be using which bytes of a piece of memory. Ranges are kept so that streams that
// work on different slices of one array do not wait for each other.
#include "runtime/device.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_USES = 64 };

static bool conflicts(const Use *use, size_t start, size_t end, bool writes) {
  return (writes || use->writes) && start < use->end && use->start < end;
}

// Whether whatever would have to follow `old` has to follow `use`, which itself follows `old`.
static bool supersedes(const Use *use, const Use *old) {
  return use->start <= old->start && old->end <= use->end &&
         (use->writes || (!old->writes && old->point.queue == use->point.queue));
}

// Folds the oldest use into a later one of its queue, or else into `use`. That may order more than it must.
static Status fold_oldest(Uses *uses, Use *use) {
  const Use *oldest = &uses->items[0];
  Use *heir = use;
  for (int i = uses->count - 1; i > 0; i--) {
    heir = uses->items[i].point.queue == oldest->point.queue ? &uses->items[i] : heir;
  }
  Status status = queue_follow(heir->point.queue, oldest->point);
  if (status == STATUS_OK) {
    heir->start = oldest->start < heir->start ? oldest->start : heir->start;
    heir->end = oldest->end > heir->end ? oldest->end : heir->end;
    heir->writes |= oldest->writes;
    memmove(uses->items, uses->items + 1, (size_t)--uses->count * sizeof(Use));
  }
  return status;
}

static Status make_room(Uses *uses, Use *use) {
  if (uses->count < uses->capacity) {
    return STATUS_OK;
  }
  if (uses->count == MAX_USES) {
    return fold_oldest(uses, use);
  }
  int capacity = uses->capacity ? 2 * uses->capacity : 2;
  Use *items = realloc(uses->items, (size_t)capacity * sizeof(Use));
  if (!items) {
    return fail_for_host_memory(&use->point.queue->device->runtime->error);
  }
  uses->items = items;
  uses->capacity = capacity;
  return STATUS_OK;
}

Status uses_add(Uses *uses, Use use) {
  // The latest first, since following it follows the earlier ones of its queue.
  for (int i = uses->count; i-- > 0;) {
    if (conflicts(&uses->items[i], use.start, use.end, use.writes)) {
      Status status = queue_follow(use.point.queue, uses->items[i].point);
      if (status != STATUS_OK) {
        return status;
      }
    }
  }
  int kept = 0;
  for (int i = 0; i < uses->count; i++) {
    if (!point_is_finished(uses->items[i].point) && !supersedes(&use, &uses->items[i])) {
      uses->items[kept++] = uses->items[i];
    }
  }
  uses->count = kept;
  Status status = make_room(uses, &use);
  if (status == STATUS_OK) {
    uses->items[uses->count++] = use;
  }
  return status;
}

Status uses_wait(Uses *uses, size_t start, size_t end, bool writes) {
  Status status = STATUS_OK;
  int kept = 0;
  for (int i = 0; i < uses->count; i++) {
    Use use = uses->items[i];
    if (status == STATUS_OK && conflicts(&use, start, end, writes)) {
      status = point_wait(use.point);
    }
    if (!point_is_finished(use.point)) {
      uses->items[kept++] = use;
    }
  }
  uses->count = kept;
  return status;
}

bool uses_hold_up(Uses *uses, const Queue *queue) {
  for (int i = uses->count; i-- > 0;) {
    Point point = uses->items[i].point;
    bool is_finished = false;
    if (point.queue != queue &&
        (queue_poll(point.queue, point.tick, &is_finished) != STATUS_OK || !is_finished)) {
      return true;
    }
  }
  return false;
}
