// Times a peer as measure.lua times us, and prints records for report.lua.
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { WARM_UP_CALLS = 2, FEWEST_CALLS = 5, MOST_CALLS = 101, MS_PER_ROW = 400 };

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

// Does nothing unless `row` is among the program's arguments. `call` must end with the device idle.
static void time_row(char **argv, const char *peer, const char *row, void (*call)(void)) {
  bool wanted = false;
  for (char **argument = argv + 1; *argument; argument++)
    wanted |= strcmp(*argument, row) == 0;
  if (!wanted)
    return;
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
}

#endif
