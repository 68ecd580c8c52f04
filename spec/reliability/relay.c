// Only CUDA uses the relay, so it is tried here by itself, where a machine with no GPU can look for races.
#include "../../src/runtime/cuda/relay.h"
#include "../embedding/host.h"

enum { TASKS = 20000, FLAKY_EVERY = 997 };

// Not atomic: a drain must make them visible.
static int next, failures_left;

static bool run(void *task) {
  int number = *(int *)task;
  CHECK(number == next);
  if (number % FLAKY_EVERY == 0 && failures_left-- > 0) {
    return false;
  }
  failures_left = number % FLAKY_EVERY == 0 ? 2 : failures_left;
  next++;
  return true;
}

int main(void) {
  Relay *relay = relay_new(run, sizeof(int));
  if (!relay) {
    puts("one processor");
    return 0;
  }
  int refused_drains = 0;
  for (int number = 0; number < TASKS; number++) {
    while (!relay_add(relay, &number)) {
      refused_drains += !relay_drain(relay);
    }
  }
  while (!relay_drain(relay)) {
    refused_drains++;
  }
  CHECK(next == TASKS && refused_drains == TASKS / FLAKY_EVERY);
  relay_free(relay);
  puts("in order");
  return 0;
}
