#include "mpi/system.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_forked;
static void (*exit_handler)(int status);

void process_lock(void) {
  pthread_mutex_lock(&lock);
}

void process_unlock(void) {
  pthread_mutex_unlock(&lock);
}

static void note_fork(void) {
  is_forked = true;
}

void process_watch_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

bool process_is_forked(void) {
  return is_forked;
}

void process_nap(void) {
  nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

bool process_add_variable(const char *name, const char *value) {
  return !getenv(name) && setenv(name, value, 0) == 0;
}

void process_remove_variable(const char *name) {
  unsetenv(name);
}

#ifdef __GLIBC__
static void call_exit_handler(int status, void *unused) {
  (void)unused;
  exit_handler(status);
}

void process_at_exit(void (*handler)(int status)) {
  exit_handler = handler;
  on_exit(call_exit_handler, NULL);
}
#else
static void call_exit_handler(void) {
  exit_handler(0);
}

void process_at_exit(void (*handler)(int status)) {
  exit_handler = handler;
  (void)atexit(call_exit_handler);
}
#endif
