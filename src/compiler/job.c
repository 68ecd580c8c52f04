#include "compiler/job.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_PAGE = 4 << 10, MAX_PAGE = 1 << 20, MAX_ARENA = 256 << 20, SHORT_TEXT = 256 };

struct ArenaPage {
  ArenaPage *next;
  size_t used, size;
  alignas(max_align_t) char bytes[];
};

void arena_free(Arena arena) {
  while (arena.pages) {
    ArenaPage *page = arena.pages;
    arena.pages = page->next;
    free(page);
  }
}

void job_free(Job *job) {
  arena_free(job->arena);
  arena_free(job->retired);
  job->arena = job->retired = (Arena){0};
}

void job_fail(Job *job, Position position, const char *message) {
  job->position = position;
  job->message = message;
  longjmp(job->escape, 1);
}

static void add_page(Job *job, size_t needed) {
  Arena *arena = &job->arena;
  if (needed > MAX_ARENA || arena->size + needed > MAX_ARENA) {
    job->is_too_large = true;
    job_fail(job, (Position){0}, "cannot compile a function this large: it needs over 256 MiB to translate");
  }
  size_t size = arena->size < MIN_PAGE ? MIN_PAGE : arena->size > MAX_PAGE ? MAX_PAGE : arena->size;
  size = size < needed ? needed : size;
  ArenaPage *page = calloc(1, sizeof *page + size);
  if (!page) {
    job_fail(job, (Position){0}, "not enough memory");
  }
  page->next = arena->pages;
  page->size = size;
  arena->pages = page;
  arena->size += size;
}

void *job_allocate(Job *job, size_t size) {
  size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (!job->arena.pages || job->arena.pages->size - job->arena.pages->used < size) {
    add_page(job, size);
  }
  ArenaPage *page = job->arena.pages;
  page->used += size;
  return page->bytes + page->used - size;
}

void *job_copy(Job *job, const void *bytes, size_t size) {
  void *copy = job_allocate(job, size);
  return size ? memcpy(copy, bytes, size) : copy;
}

const char *job_copy_string(Job *job, const char *text) {
  return text ? job_copy(job, text, strlen(text) + 1) : NULL;
}

void job_begin_result(Job *job) {
  job->retired = job->arena;
  job->arena = (Arena){0};
}

Arena job_take_result(Job *job) {
  Arena result = job->arena;
  job->arena = (Arena){0};
  return result;
}

void *job_make_room(Job *job, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity) {
    return items;
  }
  *capacity = count ? 2 * count : item_size > 32 ? 1 : 4;
  void *larger = job_allocate(job, (size_t)*capacity * item_size);
  return count ? memcpy(larger, items, (size_t)count * item_size) : larger;
}

static char *text_extend(Job *job, Text *text, size_t length) {
  if (text->length + length >= text->capacity) {
    text->capacity = 2 * text->length + length + 1;
    char *larger = job_allocate(job, text->capacity);
    text->bytes = text->length ? memcpy(larger, text->bytes, text->length) : larger;
  }
  text->length += length;
  return text->bytes + text->length - length;
}

void text_append(Job *job, Text *text, const char *bytes, size_t length) {
  memcpy(text_extend(job, text, length), bytes, length);
}

static void text_print_list(Job *job, Text *text, const char *format, va_list arguments) {
  char line[SHORT_TEXT];
  va_list copy;
  va_copy(copy, arguments);
  size_t length = (size_t)vsnprintf(line, sizeof line, format, copy);
  va_end(copy);
  if (length < sizeof line) {
    text_append(job, text, line, length);
  } else {
    (void)vsnprintf(text_extend(job, text, length), length + 1, format, arguments);
  }
}

void text_print(Job *job, Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_print_list(job, text, format, arguments);
  va_end(arguments);
}

const char *job_format(Job *job, const char *format, ...) {
  Text text = {0};
  va_list arguments;
  va_start(arguments, format);
  text_print_list(job, &text, format, arguments);
  va_end(arguments);
  return text.bytes;
}
