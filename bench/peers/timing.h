// Times a peer as timing.lua times us, and prints records for report.lua.
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { WARM_UP_CALLS = 2, FEWEST_CALLS = 5, MOST_CALLS = 101, MS_PER_ROW = 400, PROBES = 32 };

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

static bool is_wanted(char **argv, const char *row) {
  bool wanted = false;
  for (char **argument = argv + 1; *argument; argument++)
    wanted |= strcmp(*argument, row) == 0;
  return wanted;
}

static const char *timed_peer, *timed_row;

// Prints the elements of a result that verify/probes.lua takes from ours, for the row just timed. `element`
// is an expression in `at`.
#define PROBE(count, element)                                                   \
  for (size_t probe = 1; probe <= PROBES; probe++) {                            \
    size_t at = probe * 2654435761U % (count);                                  \
    printf("%s\t%s\tprobes\t%.9g\n", timed_peer, timed_row, (double)(element)); \
  }

// Returns false at once unless `row` is among the program's arguments. `call` must end with the device idle.
static bool time_row(char **argv, const char *peer, const char *row, void (*call)(void)) {
  if (!is_wanted(argv, row))
    return false;
  timed_peer = peer, timed_row = row;
  for (int i = 0; i < WARM_UP_CALLS; i++)
    call();
  double total = 0;
  for (int i = 0; i < FEWEST_CALLS || (i < MOST_CALLS && total < MS_PER_ROW); i++) {
    double start = now_ms();
    call();
    double ms = now_ms() - start;
    printf("%s\t%s\tms\t%.5f\n", peer, row, ms);
    total += ms;
  }
  return true;
}

#endif
