#include "runtime/cuda/relay.h"

#include "runtime/runtime.h"
#include "runtime/system.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 256, CACHE_LINE = 64 };
// Waking a thread costs more than a launch, so it looks for more work this long before it sleeps.
static const double PATIENCE = 100e-6;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each thread's counter has its own cache line
struct Relay {
  bool (*run)(void *task);
  size_t task_size;
  char *tasks;
  Thread thread;
  Lock lock;
  Condition woken;
  atomic_bool is_asleep, is_stalled, must_stop;
  LIST_ENTRY(Relay) in_process;
  alignas(CACHE_LINE) atomic_size_t added;
  alignas(CACHE_LINE) atomic_size_t done;
};

static LIST_HEAD(, Relay) relays;
static Lock relays_lock = LOCK_INITIALIZER;

static char *task_at(const Relay *relay, size_t number) {
  return relay->tasks + number % CAPACITY * relay->task_size;
}

static bool can_run(const Relay *relay, size_t number) {
  return relay->added != number && !relay->is_stalled;
}

// False when it is time to stop.
static bool await_task(Relay *relay, size_t number) {
  for (double since = runtime_clock(); !can_run(relay, number) && runtime_clock() - since < PATIENCE;) {
    thread_yield();
  }
  lock_acquire(&relay->lock);
  relay->is_asleep = true;
  while (!can_run(relay, number) && !relay->must_stop) {
    condition_wait(&relay->woken, &relay->lock);
  }
  relay->is_asleep = false;
  lock_release(&relay->lock);
  return can_run(relay, number);
}

static void *serve(void *data) {
  Relay *relay = data;
  for (size_t number = 0; can_run(relay, number) || await_task(relay, number);) {
    if (relay->run(task_at(relay, number))) {
      atomic_store_explicit(&relay->done, ++number, memory_order_release);
    } else {
      relay->is_stalled = true;
    }
  }
  return NULL;
}

static void wake(Relay *relay) {
  lock_acquire(&relay->lock);
  condition_signal(&relay->woken);
  lock_release(&relay->lock);
}

// False if the relay stalls.
static bool await_fewer_than(const Relay *relay, size_t count) {
  while (!relay->is_stalled) {
    if (relay->added - relay->done < count) {
      return true;
    }
    thread_yield();
  }
  return false;
}

bool relay_add(Relay *relay, const void *task) {
  if (!await_fewer_than(relay, CAPACITY)) {
    return false;
  }
  memcpy(task_at(relay, relay->added), task, relay->task_size);
  relay->added++;
  if (relay->is_asleep) {
    wake(relay);
  }
  return true;
}

bool relay_is_idle(const Relay *relay) {
  return relay->added == relay->done;
}

bool relay_drain(Relay *relay) {
  if (!relay || await_fewer_than(relay, 1)) {
    return true;
  }
  relay->is_stalled = false;
  wake(relay);
  return await_fewer_than(relay, 1);
}

// A process that exits without closing its Lua state must not tear a driver down under a task.
static void drain_all(void) {
  if (system_is_forked()) {
    return;
  }
  lock_acquire(&relays_lock);
  for (Relay *relay = LIST_FIRST(&relays); relay; relay = LIST_NEXT(relay, in_process)) {
    // Another thread may go on adding tasks.
    for (size_t added = relay->added; relay->done < added && !relay->is_stalled;) {
      thread_yield();
    }
  }
  lock_release(&relays_lock);
}

static void drain_at_exit(void) {
  (void)atexit(drain_all);
}

Relay *relay_new(bool (*run)(void *task), size_t task_size) {
  Relay *relay = system_processor_count() > 1 ? aligned_alloc(alignof(Relay), sizeof(Relay)) : NULL;
  if (!relay) {
    return NULL;
  }
  *relay = (Relay){run, task_size, malloc(CAPACITY * task_size), .lock = LOCK_INITIALIZER,
                   .woken = CONDITION_INITIALIZER};
  if (!relay->tasks || !thread_start(&relay->thread, serve, relay)) {
    free(relay->tasks);
    free(relay);
    return NULL;
  }
  static Once once = ONCE_INITIALIZER;
  once_run(&once, drain_at_exit);
  lock_acquire(&relays_lock);
  LIST_INSERT_HEAD(&relays, relay, in_process);
  lock_release(&relays_lock);
  return relay;
}

void relay_free(Relay *relay) {
  if (!relay) {
    return;
  }
  relay->must_stop = true;
  wake(relay);
  thread_join(relay->thread);
  lock_acquire(&relays_lock);
  LIST_REMOVE(relay, in_process);
  lock_release(&relays_lock);
  free(relay->tasks);
  free(relay);
}
