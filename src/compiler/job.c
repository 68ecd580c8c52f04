#include "compiler/job.h"

#include <stdalign.h>
#include <stdlib.h>

enum { MIN_PAGE = 4 << 10, FULL_PAGE = 256 << 10, MAX_SPARE = 4 << 20, MAX_ARENA = 256 << 20 };

struct ArenaPage {
  ArenaPage *next;
  size_t size;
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
  arena_free(job->spare);
  job->arena = job->retired = job->spare = (Arena){0};
}

static void link_page(Arena *arena, ArenaPage *page) {
  page->next = arena->pages;
  *arena = (Arena){page, page->bytes, page->size, arena->size + page->size};
}

static void keep_spares(Arena *spare, Arena used) {
  while (used.pages) {
    ArenaPage *page = used.pages;
    used.pages = page->next;
    if (page->size == FULL_PAGE && spare->size < MAX_SPARE) {
      link_page(spare, page);
    } else {
      free(page);
    }
  }
}

void job_reset(Job *job) {
  Arena spare = job->spare;
  keep_spares(&spare, job->arena);
  keep_spares(&spare, job->retired);
  *job = (Job){.spare = spare};
}

void job_fail(Job *job, Position position, const char *message) {
  job->position = position;
  job->message = message;
  longjmp(job->escape, 1);
}

static ArenaPage *zeroed_page(Job *job, size_t size) {
  ArenaPage *page = job->spare.pages;
  if (page && size == FULL_PAGE) {
    job->spare = (Arena){page->next, .size = job->spare.size - size};
    memset(page->bytes, 0, size);
    return page;
  }
  page = calloc(1, sizeof *page + size);
  if (!page) {
    job_fail(job, (Position){0}, "not enough memory");
  }
  page->size = size;
  return page;
}

void job_add_page(Job *job, size_t needed) {
  Arena *arena = &job->arena;
  if (needed > MAX_ARENA || arena->size + needed > MAX_ARENA) {
    job->is_too_large = true;
    job_fail(job, (Position){0},
             "cannot compile a function this large: it needs over 256 MiB to translate" HOW_TO_SHRINK);
  }
  size_t size = arena->size < MIN_PAGE ? MIN_PAGE : arena->size > FULL_PAGE ? FULL_PAGE : arena->size;
  link_page(arena, zeroed_page(job, size > needed ? size : needed + 1));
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

void *job_enlarge(Job *job, const void *items, int count, int *capacity, size_t item_size) {
  *capacity = count ? 2 * count : item_size > 32 ? 1 : 4;
  void *larger = job_allocate(job, (size_t)*capacity * item_size);
  return count ? memcpy(larger, items, (size_t)count * item_size) : larger;
}
