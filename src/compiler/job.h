// One compilation: an arena that is freed all at once, and a way out when it cannot go on.
#ifndef LUAGPU_JOB_H
#define LUAGPU_JOB_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct ArenaPage ArenaPage;

typedef struct {
  ArenaPage *pages;
  char *next;  // in the newest page
  size_t room; // from there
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
  Arena spare; // pages of an earlier job, which cost a tenth of what the system's fresh ones do
  jmp_buf escape;
  const char *message; // why it failed
  Position position;
  bool is_too_large; // it failed for its size
} Job;

void job_free(Job *job);
// Makes it a new job, with some of its pages as spares.
void job_reset(Job *job);
// Gives the arena more room than `needed`.
void job_add_page(Job *job, size_t needed);

// Zeroed memory, aligned for a pointer or a double. Fails the job when there is none, or when the job has
// grown past its limit. Inline, because a translation makes little else than small objects.
static inline void *job_allocate(Job *job, size_t size) {
  size = (size + sizeof(double) - 1) & ~(sizeof(double) - 1);
  if (size >= job->arena.room) {
    job_add_page(job, size);
  }
  job->arena.room -= size;
  job->arena.next += size;
  return job->arena.next - size;
}

static inline void *job_copy(Job *job, const void *bytes, size_t size) {
  void *copy = job_allocate(job, size);
  return size ? memcpy(copy, bytes, size) : copy;
}

// Takes NULL.
const char *job_copy_string(Job *job, const char *text);
_Noreturn void job_fail(Job *job, Position position, const char *message);
// Ends the refusal of a function that is too large.
#define HOW_TO_SHRINK ". Split it into several operations, or call its helpers with fewer kinds of object"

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

void *job_enlarge(Job *job, const void *items, int count, int *capacity, size_t item_size);

static inline void *job_make_room(Job *job, void *items, int count, int *capacity, size_t item_size) {
  return count < *capacity ? items : job_enlarge(job, items, count, capacity, item_size);
}

// text.c

typedef struct {
  char *bytes; // ends with a NUL
  size_t length, capacity;
} Text;

void text_append(Job *job, Text *text, const char *bytes, size_t length);
__attribute__((format(printf, 3, 4))) void text_print(Job *job, Text *text, const char *format, ...);
__attribute__((format(printf, 2, 3))) const char *job_format(Job *job, const char *format, ...);

#endif
