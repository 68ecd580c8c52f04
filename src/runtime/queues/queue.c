// Each command of a queue has a tick. An event for every one would double the cost of a launch, so a queue
// is marked only now and then, and a wait for a tick is a wait for the first mark at or after it.
#include "runtime/device.h"

#include <stdlib.h>

static void queue_init(Queue *queue, Device *device, int number) {
  queue->device = device;
  queue->number = number;
  TAILQ_INIT(&queue->backlog);
  LIST_INSERT_HEAD(&device->queues.all, queue, in_all);
}

void queues_init(Device *device) {
  TAILQ_INIT(&device->queues.spare);
  queue_init(&device->queues.main, device, 0);
  device->queue = &device->queues.main;
}

void queues_close(Device *device) {
  bool is_usable = device_is_usable(device);
  for (Queue *queue = LIST_FIRST(&device->queues.all), *next; queue; queue = next) {
    next = LIST_NEXT(queue, in_all);
    for (int i = 0; i < MAX_MARKS; i++) {
      device_free_event(device, queue->marks[i].event);
    }
    if (is_usable) {
      device->driver->stream_free(queue->stream);
    }
    if (queue != &device->queues.main) {
      free(queue);
    }
  }
}

// Marks

static Mark *mark_at(Queue *queue, uint64_t number) {
  return &queue->marks[number % MAX_MARKS];
}

Status queue_mark(Queue *queue) {
  const Driver *driver = queue->device->driver;
  if (!driver->event_record) {
    queue->finished = queue->tick;
  }
  if (queue->finished == queue->tick ||
      (queue->mark_count > 0 && mark_at(queue, queue->mark_count - 1)->tick == queue->tick)) {
    return STATUS_OK;
  }
  Mark *mark = mark_at(queue, queue->mark_count);
  Status status = driver->event_record(queue->stream, MOMENT_UNTIMED, &mark->event);
  mark->tick = status == STATUS_OK ? queue->tick : 0;
  queue->mark_count += status == STATUS_OK;
  return status;
}

static Mark *first_mark_from(Queue *queue, uint64_t tick) {
  Mark *found = NULL;
  for (uint64_t age = 1; age <= MAX_MARKS && age <= queue->mark_count; age++) {
    Mark *mark = mark_at(queue, queue->mark_count - age);
    if (mark->tick < tick) {
      break;
    }
    found = mark;
  }
  return found;
}

// `*mark` is NULL if the point is known to be finished.
static Status find_mark(Point point, Mark **mark) {
  *mark = NULL;
  if (point_is_finished(point)) {
    return STATUS_OK;
  }
  Status status = device_prepare(point.queue->device);
  if (status == STATUS_OK && !first_mark_from(point.queue, point.tick)) {
    status = queue_mark(point.queue);
  }
  *mark = status == STATUS_OK ? first_mark_from(point.queue, point.tick) : NULL;
  return status;
}

Status queue_follow(Queue *queue, Point point) {
  Point *followed = &queue->followed[point.queue->number % MAX_FOLLOWED];
  if (point.queue == queue || (followed->queue == point.queue && followed->tick >= point.tick)) {
    return STATUS_OK;
  }
  Mark *mark;
  Status status = find_mark(point, &mark);
  if (mark) {
    status = queue->device->driver->stream_follow(queue->stream, mark->event);
    if (status == STATUS_OK) {
      *followed = (Point){point.queue, mark->tick};
    }
  }
  return status;
}

// Waiting

Status queue_wait(Queue *queue) {
  Status status = queue->device->driver->wait(queue->stream);
  if (status != STATUS_OK) {
    // The caller may now free memory that the queue is still copying to.
    queue->device->driver->wait(queue->stream);
    return status;
  }
  queue->finished = queue->tick;
  for (int i = 0; i < MAX_FOLLOWED; i++) {
    Point point = queue->followed[i];
    if (point.queue && !point_is_finished(point)) {
      point.queue->finished = point.tick;
    }
  }
  return STATUS_OK;
}

Status point_wait(Point point) {
  Mark *mark;
  Status status = find_mark(point, &mark);
  if (mark) {
    Device *device = point.queue->device;
    status = device->driver->event_wait(device->connection, mark->event);
    if (status == STATUS_OK) {
      point.queue->finished = mark->tick;
    }
  }
  return status;
}

Status queue_checkpoint(Queue *queue, uint64_t *tick) {
  *tick = queue->tick;
  Status status = device_prepare(queue->device);
  return status == STATUS_OK ? queue_mark(queue) : status;
}

Status queue_poll(Queue *queue, uint64_t tick, bool *is_finished) {
  Mark *mark;
  Status status = find_mark((Point){queue, tick}, &mark);
  *is_finished = status == STATUS_OK && !mark;
  if (mark) {
    status = queue->device->driver->event_poll(queue->device->connection, mark->event, is_finished);
    if (*is_finished) {
      queue->finished = mark->tick;
    }
  }
  return status;
}

// The queues' lives

static Status stream_new(Device *device, bool is_timed, Stream **stream) {
  const Driver *driver = device->driver;
  return (is_timed && driver->timed_stream_new ? driver->timed_stream_new
                                               : driver->stream_new)(device->connection, stream);
}

Status queue_set_timed(Queue *queue, bool is_timed) {
  const Driver *driver = queue->device->driver;
  if (!driver->timed_stream_new) {
    return STATUS_OK;
  }
  // The host's stream is only set aside.
  Stream *hosts = queue->device->interop.stream, *stream = hosts;
  Status status = hosts && !is_timed ? STATUS_OK : stream_new(queue->device, is_timed, &stream);
  if (status == STATUS_OK) {
    if (queue->stream != hosts) {
      driver->stream_free(queue->stream);
    }
    queue->stream = stream;
  }
  return status;
}

// One that is still at work would hold up its next owner.
static Queue *take_spare(Queues *queues) {
  Queue *queue = TAILQ_FIRST(&queues->spare);
  bool is_idle = false;
  if (!queue || queue_poll(queue, queue->tick, &is_idle) != STATUS_OK || !is_idle) {
    return NULL;
  }
  TAILQ_REMOVE(&queues->spare, queue, in_spare);
  return queue;
}

static Status add_queue(Device *device, int number, Queue **result) {
  Queue *queue = calloc(1, sizeof *queue);
  if (!queue) {
    return fail_for_host_memory(&device->runtime->error);
  }
  Status status = stream_new(device, true, &queue->stream);
  if (status != STATUS_OK) {
    free(queue);
    return status;
  }
  queue_init(queue, device, number);
  *result = queue;
  return STATUS_OK;
}

Status queue_aside(Device *device, Queue **queue) {
  Status status = device_prepare(device);
  if (status == STATUS_OK && !device->queues.aside) {
    status = add_queue(device, 0, &device->queues.aside);
  }
  *queue = device->queues.aside;
  return status;
}

Status queue_new(Device *device, Queue **result) {
  Queues *queues = &device->queues;
  Status status = device_prepare(device);
  if (status == STATUS_OK && !queues->is_shared) {
    status = queue_mark(&queues->main);
    queues->unrecorded = queues->main.tick;
  }
  if (status != STATUS_OK) {
    return status;
  }
  *result = take_spare(queues);
  status = *result ? STATUS_OK : add_queue(device, ++queues->count, result);
  if (status == STATUS_OK) {
    queues->is_shared = true;
    queues->held++;
  }
  return status;
}

void queue_release(Queue *queue) {
  Queues *queues = &queue->device->queues;
  verdicts_disown(queue);
  TAILQ_INSERT_TAIL(&queues->spare, queue, in_spare);
  queues->held--;
}

Device *queue_device(const Queue *queue) {
  return queue->device;
}

int queue_number(const Queue *queue) {
  return queue->number;
}

// The mark lets others wait for the work so far without the work that comes when the queue is next in use.
// If it fails, the first that needs one meets the failure.
static void switch_to(Queue *queue) {
  Device *device = queue->device;
  if (device->queue != queue && device_is_usable(device)) {
    queue_mark(device->queue);
  }
  device->queue = queue;
}

void runtime_select_queue(Runtime *runtime, Queue *queue) {
  Queue *old = runtime->selected;
  if (old && (!queue || queue->device != old->device)) {
    switch_to(&old->device->queues.main);
  }
  if (queue) {
    switch_to(queue);
  }
  runtime->selected = queue;
}
