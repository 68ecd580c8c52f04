// Each command is put between two events. Their times are read in batches, long after the device has
// passed them, so that profiling does not make the host wait for each kernel.
#include "runtime/queues/command.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MAX_UNREAD = 1024, SUBJECT_BUCKETS = 256, NO_SUBJECT = -1 };

typedef struct {
  Event *start, *end;
} Bracket;

struct Recorder {
  int depth;
  Labeller labeller;
  Subject *subjects;
  int *next_in_bucket;
  size_t subject_count, subject_capacity, link_capacity;
  int buckets[SUBJECT_BUCKETS];
  Span *spans;
  size_t span_count, span_capacity, read_count;
  Bracket brackets[MAX_UNREAD]; // a ring, for the spans that are not yet read
};

// Makes room for one more item. False without memory.
static bool grow(void *items, size_t *capacity, size_t count, size_t size) {
  if (count < *capacity) {
    return true;
  }
  size_t wider = count ? 2 * count : 64;
  void *grown = realloc(*(void **)items, wider * size);
  if (grown) {
    *(void **)items = grown;
    *capacity = wider;
  }
  return grown != NULL;
}

static bool subjects_equal(const Subject *a, const Subject *b) {
  return a->kind == b->kind && a->device == b->device && a->code == b->code &&
         a->label.step == b->label.step && a->label.has_doubles == b->label.has_doubles &&
         strcmp(a->label.name, b->label.name) == 0 && strcmp(a->label.position, b->label.position) == 0 &&
         strcmp(a->label.caller, b->label.caller) == 0;
}

// NO_SUBJECT without memory.
static int find_subject(Recorder *recorder, const Subject *subject) {
  const char *caller = subject->label.caller;
  int *bucket = &recorder->buckets[XXH3_64bits_withSeed(caller, strlen(caller), (uintptr_t)subject->code) %
                                   SUBJECT_BUCKETS];
  for (int i = *bucket; i != NO_SUBJECT; i = recorder->next_in_bucket[i]) {
    if (subjects_equal(&recorder->subjects[i], subject)) {
      return i;
    }
  }
  size_t count = recorder->subject_count;
  if (!grow(&recorder->subjects, &recorder->subject_capacity, count, sizeof(Subject)) ||
      !grow(&recorder->next_in_bucket, &recorder->link_capacity, count, sizeof(int))) {
    return NO_SUBJECT;
  }
  recorder->subjects[count] = *subject;
  recorder->next_in_bucket[count] = *bucket;
  return *bucket = (int)recorder->subject_count++;
}

// Reading

static void free_bracket(Device *device, Bracket *bracket) {
  device_free_event(device, bracket->start);
  device_free_event(device, bracket->end);
  *bracket = (Bracket){0};
}

static Status read_bracket(Device *device, const Bracket *bracket, Span *span) {
  const Driver *driver = device->driver;
  Connection *connection = device->connection;
  Status status = device_prepare(device);
  status = status == STATUS_OK ? driver->event_wait(connection, bracket->end) : status;
  if (status == STATUS_OK) {
    status = driver->event_seconds(connection, device->origin.event, bracket->start, &span->start);
    span->start += device->origin.time;
  }
  return status == STATUS_OK ? driver->event_seconds(connection, bracket->start, bracket->end, &span->seconds)
                             : status;
}

static Status read_oldest(Runtime *runtime) {
  Recorder *recorder = runtime->recorder;
  Bracket *bracket = &recorder->brackets[recorder->read_count % MAX_UNREAD];
  Span *span = &recorder->spans[recorder->read_count++];
  const Subject *subject = &recorder->subjects[span->subject];
  Status status = bracket->end ? read_bracket(subject->device, bracket, span) : STATUS_OK;
  free_bracket(subject->device, bracket);
  runtime->stats.seconds.kernel += subject->kind == SPAN_KERNEL ? span->seconds : 0;
  return status;
}

Status profile_read(Runtime *runtime, Profile *profile) {
  const Recorder *recorder = runtime->recorder;
  *profile = (Profile){0};
  if (!recorder) {
    return STATUS_OK;
  }
  Status status = STATUS_OK;
  while (status == STATUS_OK && recorder->read_count < recorder->span_count) {
    status = read_oldest(runtime);
  }
  *profile = (Profile){recorder->subjects, recorder->spans, recorder->subject_count, recorder->read_count};
  return status;
}

// Recording

// Ties the device's clock to the host's.
static Status set_origin(Device *device) {
  Queue *main = &device->queues.main;
  Status status = queue_wait(main);
  status = status == STATUS_OK ? queue_set_timed(main, true) : status;
  status = status == STATUS_OK ? device_record(main, MOMENT_NOW, &device->origin.event) : status;
  status = status == STATUS_OK ? queue_wait(main) : status;
  device->origin.time = status == STATUS_OK ? runtime_clock() : 0;
  return status;
}

Status recorder_begin(Device *device, SpanKind kind, const void *code, uint64_t bytes) {
  Runtime *runtime = device->runtime;
  Recorder *recorder = runtime->recorder;
  Status status =
      recorder->span_count - recorder->read_count == MAX_UNREAD ? read_oldest(runtime) : STATUS_OK;
  if (status != STATUS_OK) {
    return status;
  }
  Subject subject = {.kind = kind, .device = device, .code = code};
  recorder->labeller.fill(recorder->labeller.data, kind, &subject.label);
  int index = find_subject(recorder, &subject);
  if (index == NO_SUBJECT ||
      !grow(&recorder->spans, &recorder->span_capacity, recorder->span_count, sizeof(Span))) {
    return fail_for_host_memory(&runtime->error);
  }
  recorder->spans[recorder->span_count] = (Span){index, device->queue->number, bytes, runtime_clock()};
  Bracket *bracket = &recorder->brackets[recorder->span_count % MAX_UNREAD];
  status = device_record(device->queue, MOMENT_COMMAND_START, &bracket->start);
  if (status != STATUS_OK) {
    free_bracket(device, bracket);
  }
  return status;
}

Status recorder_end(Device *device, Status status) {
  Recorder *recorder = device->runtime->recorder;
  Span *span = &recorder->spans[recorder->span_count];
  Bracket *bracket = &recorder->brackets[recorder->span_count % MAX_UNREAD];
  span->seconds = runtime_clock() - span->start; // stands on a device without events
  Status ended = device_record(device->queue, MOMENT_COMMAND_END, &bracket->end);
  status = status == STATUS_OK ? ended : status;
  if (status == STATUS_OK) {
    recorder->span_count++;
  } else {
    free_bracket(device, bracket);
  }
  return status;
}

Status recorder_prepare(Device *device) {
  return device->origin.time == 0 ? set_origin(device) : STATUS_OK;
}

Status profile_add_kernel(Device *device, const void *code, double start) {
  Status status = recorder_begin(device, SPAN_KERNEL, code, 0);
  if (status != STATUS_OK) {
    return status;
  }
  Recorder *recorder = device->runtime->recorder;
  recorder->spans[recorder->span_count].start = start;
  return recorder_end(device, STATUS_OK);
}

// Opening and closing

Status profile_open(Runtime *runtime, Labeller labeller, size_t *first_span) {
  Profile so_far;
  Status status = profile_read(runtime, &so_far);
  status = status == STATUS_OK ? runtime_finish(runtime, NULL) : status;
  if (status != STATUS_OK) {
    return status;
  }
  if (!runtime->recorder) {
    runtime->recorder = calloc(1, sizeof(Recorder));
    if (!runtime->recorder) {
      return fail_for_host_memory(&runtime->error);
    }
    for (int i = 0; i < SUBJECT_BUCKETS; i++) {
      runtime->recorder->buckets[i] = NO_SUBJECT;
    }
  }
  // Now, so that it is not counted. If it fails, the device's first command meets the failure.
  for (int i = 0; i < runtime->device_count; i++) {
    if (device_is_usable(runtime->devices[i])) {
      recorder_prepare(runtime->devices[i]);
    }
  }
  runtime->recorder->labeller = labeller;
  runtime->recorder->depth++;
  *first_span = so_far.span_count;
  return STATUS_OK;
}

static void forget_origin(Device *device) {
  device_free_event(device, device->origin.event);
  Queue *main = &device->queues.main;
  // The host's own stream comes back whatever has failed.
  bool has_left_hosts = device->interop.stream && main->stream != device->interop.stream;
  if ((device->origin.event || has_left_hosts) && device_is_usable(device) &&
      (queue_wait(main) == STATUS_OK || has_left_hosts)) {
    queue_set_timed(main, false);
  }
  device->origin = (Origin){0};
}

void profile_close(Runtime *runtime) {
  Recorder *recorder = runtime->recorder;
  if (--recorder->depth > 0) {
    return;
  }
  while (recorder->read_count < recorder->span_count) {
    read_oldest(runtime);
  }
  for (int i = 0; i < runtime->device_count; i++) {
    forget_origin(runtime->devices[i]);
  }
  free(recorder->subjects);
  free(recorder->next_in_bucket);
  free(recorder->spans);
  free(recorder);
  runtime->recorder = NULL;
}
