// The times of kernels and copies, taken on their devices while a profile is open.
#ifndef LUAGPU_PROFILE_H
#define LUAGPU_PROFILE_H

#include "runtime/runtime.h"

typedef enum { SPAN_KERNEL, SPAN_UPLOAD, SPAN_DOWNLOAD, SPAN_COPY } SpanKind;

// What a command is, in its owner's terms.
typedef struct {
  char name[48];
  char position[80], caller[80]; // of its code, and of the call that queued it
  int64_t step;                  // tells apart the kernels that one call is made of
  bool has_doubles;
} Label;

// Fills in the label of the command being queued. It must return, and may not call the runtime.
typedef struct {
  void (*fill)(void *data, SpanKind kind, Label *label);
  void *data;
} Labeller;

// What a run of commands has in common.
typedef struct {
  Label label;
  SpanKind kind;
  Device *device;
  const void *code; // tells kernels apart
} Subject;

typedef struct {
  int subject; // an index
  int queue;   // its number
  uint64_t bytes;
  double start, seconds; // by runtime_clock
} Span;

typedef struct {
  const Subject *subjects;
  const Span *spans; // in the order in which they were queued
  size_t subject_count, span_count;
} Profile;

// Profiles nest, and share one list of spans: this one's start at `*first_span`. Waits for all work.
Status profile_open(Runtime *runtime, Labeller labeller, size_t *first_span);
// Waits for the spans so far, and adds the kernels' to the statistics. The result, which is empty if no
// profile is open, lasts until the next command.
Status profile_read(Runtime *runtime, Profile *profile);
// Adds a kernel that the host has been running since `start`. A profile is open.
Status profile_add_kernel(Device *device, const void *code, double start);
void profile_close(Runtime *runtime);

#endif
