// One compilation: an arena that is freed all at once, and a way out when it cannot go on.
#ifndef LUAGPU_JOB_H
#define LUAGPU_JOB_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct ArenaPage ArenaPage;

typedef struct {
  ArenaPage *pages;
  size_t size;
} Arena;

// A place in a user's source. `source` is NULL in the module's own files and in stripped functions.
typedef struct {
  const char *source;
  int line;
} Position;

// Starts zeroed. Its owner calls job_free however the compilation ends, a Lua error included.
typedef struct {
  Arena arena, retired;
  jmp_buf escape;
  const char *message; // why it failed
  Position position;
  bool is_too_large; // it failed for its size
} Job;

void job_free(Job *job);
// Zeroed memory. Fails the job when there is none, or when the job has grown past its limit.
void *job_allocate(Job *job, size_t size);
void *job_copy(Job *job, const void *bytes, size_t size);
// Takes NULL.
const char *job_copy_string(Job *job, const char *text);
__attribute__((format(printf, 2, 3))) const char *job_format(Job *job, const char *format, ...);
_Noreturn void job_fail(Job *job, Position position, const char *message);

// What is allocated between these two calls outlives the job, until arena_free.
void job_begin_result(Job *job);
Arena job_take_result(Job *job);
void arena_free(Arena arena);

#define JOB_NEW(job, type, count) ((type *)job_allocate((job), sizeof(type) * (size_t)(count)))

#define LIST(type)       \
  struct {               \
    type *items;         \
    int count, capacity; \
  }

// `item` must not itself append to `list`.
#define LIST_APPEND(job, list, item)                                                                        \
  ((list).items = job_make_room((job), (list).items, (list).count, &(list).capacity, sizeof *(list).items), \
   (list).items[(list).count] = (item), (list).count++)

void *job_make_room(Job *job, void *items, int count, int *capacity, size_t item_size);

typedef struct {
  char *bytes; // ends with a NUL
  size_t length, capacity;
} Text;

void text_append(Job *job, Text *text, const char *bytes, size_t length);
__attribute__((format(printf, 3, 4))) void text_print(Job *job, Text *text, const char *format, ...);

#endif
