// Device binaries kept between processes. Whatever goes wrong here is only a miss.
#ifndef LUAGPU_DISK_CACHE_H
#define LUAGPU_DISK_CACHE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
  uint64_t low, high;
} CacheKey;

static inline bool cache_keys_equal(CacheKey a, CacheKey b) {
  return a.low == b.low && a.high == b.high;
}

typedef struct {
  char *path; // NULL when the cache is off
  uint64_t limit;
  bool surveyed;
  uint64_t bytes; // found by the last survey, and stored since
} DiskCache;

// Takes the folder from the environment. Both return false without memory.
bool disk_cache_init(DiskCache *cache);
// NULL turns the cache off, and frees what it holds.
bool disk_cache_set_path(DiskCache *cache, const char *path);
// Writes a line on where the cache is, or why there is none.
void disk_cache_describe(const DiskCache *cache, FILE *text);

// The binary, to be freed, or NULL.
void *disk_cache_load(const DiskCache *cache, CacheKey key, size_t *size);
void disk_cache_store(DiskCache *cache, CacheKey key, const void *binary, size_t size);

#endif
