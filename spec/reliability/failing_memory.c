#include "injection.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>

// The library also frees what the C library has allocated for it, so a count alone would not do.
static void *live;
static long live_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare(const void *a, const void *b) {
  return (a > b) - (a < b);
}

static void *remember(void *block) {
  pthread_mutex_lock(&lock);
  live_count += block && tsearch(block, &live, compare);
  pthread_mutex_unlock(&lock);
  return block;
}

static void forget(void *block) {
  pthread_mutex_lock(&lock);
  live_count -= tdelete(block, &live, compare) != NULL;
  pthread_mutex_unlock(&lock);
}

long live_allocations(void) {
  return live_count;
}

static bool fails(const char *name) {
  bool does = should_fail(C_ALLOCATION, name);
  errno = does ? ENOMEM : errno;
  return does;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names
#define WRAP(Result, name, parameters, call) \
  Result *__real_##name parameters;          \
  Result *__wrap_##name parameters {         \
    return fails(#name) ? NULL : (call);     \
  }

WRAP(void, malloc, (size_t size), remember(__real_malloc(size)))
WRAP(void, calloc, (size_t count, size_t size), remember(__real_calloc(count, size)))
WRAP(void, aligned_alloc, (size_t unit, size_t size), remember(__real_aligned_alloc(unit, size)))
WRAP(void, realloc, (void *old, size_t size), (forget(old), remember(__real_realloc(old, size))))
WRAP(char, strdup, (const char *text), remember(__real_strdup(text)))
WRAP(char, strndup, (const char *text, size_t size), remember(__real_strndup(text, size)))
WRAP(FILE, open_memstream, (char **text, size_t *size), __real_open_memstream(text, size))

void __real_free(void *block);
void __wrap_free(void *block) {
  forget(block);
  __real_free(block);
}

int __real_vasprintf(char **text, const char *format, va_list arguments);
int __wrap_vasprintf(char **text, const char *format, va_list arguments) {
  int length = fails("vasprintf") ? -1 : __real_vasprintf(text, format, arguments);
  remember(length < 0 ? NULL : *text);
  return length;
}

int __wrap_asprintf(char **text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = __wrap_vasprintf(text, format, arguments);
  va_end(arguments);
  return length;
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
