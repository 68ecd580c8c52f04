// All that gpu.mpi asks of the operating system. The core's runtime/system.h is private to gpu.so.
#ifndef LUAGPU_MPI_SYSTEM_H
#define LUAGPU_MPI_SYSTEM_H

#include <stdbool.h>

// The module's one lock.
void process_lock(void);
void process_unlock(void);

void process_watch_forks(void);
// Whether this process is a child forked since then. Makes no system call.
bool process_is_forked(void);

// Sleeps for a millisecond.
void process_nap(void);

// False if the environment has the variable already.
bool process_add_variable(const char *name, const char *value);
void process_remove_variable(const char *name);

// For one handler only. The status is 0 where the C library does not tell it.
void process_at_exit(void (*handler)(int status));

#endif
