// A stable radix sort with OpenMP, of 32-bit keys: the bits of floats that are not negative sort as they do.
#ifndef BENCH_RADIX_H
#define BENCH_RADIX_H

#include <omp.h>
#include <stdint.h>
#include <string.h>

enum { MOST_THREADS = 1024, DIGITS = 256 };

typedef struct {
  uint32_t *keys, *values; // `values` may be NULL
} Pairs;

static inline float float_of(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// Where the share of this thread, or of one `later` than it, starts among `count` elements.
static inline int share_start(long count, int later) {
  return (int)(count * (omp_get_thread_num() + later) / omp_get_num_threads());
}

static inline void radix_pass(int count, Pairs from, Pairs to, int shift) {
  static int counts[MOST_THREADS][DIGITS];
#pragma omp parallel
  {
    int first = share_start(count, 0), end = share_start(count, 1), thread = omp_get_thread_num();
    int next[DIGITS] = {0};
    for (int i = first; i < end; i++) {
      next[from.keys[i] >> shift & (DIGITS - 1)]++;
    }
    memcpy(counts[thread], next, sizeof next);
#pragma omp barrier
    for (int digit = 0, total = 0; digit < DIGITS; digit++) {
      for (int t = 0; t < omp_get_num_threads(); t++) {
        next[digit] = t == thread ? total : next[digit];
        total += counts[t][digit];
      }
    }
    for (int i = first; i < end; i++) {
      int at = next[from.keys[i] >> shift & (DIGITS - 1)]++;
      to.keys[at] = from.keys[i];
      if (from.values) {
        to.values[at] = from.values[i];
      }
    }
  }
}

static inline void radix_sort(int count, Pairs input, Pairs sorted, Pairs spare) {
  radix_pass(count, input, spare, 0);
  radix_pass(count, spare, sorted, 8);
  radix_pass(count, sorted, spare, 16);
  radix_pass(count, spare, sorted, 24);
}

#endif
