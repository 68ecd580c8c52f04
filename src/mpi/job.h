// The process's part in an MPI job: starting and ending MPI, and a channel for each Lua state.
#ifndef LUAGPU_MPI_JOB_H
#define LUAGPU_MPI_JOB_H

#include "mpi/channel.h"

// Starts MPI unless the host has, and makes a channel together with the other ranks. Returns NULL, or why it
// cannot; that text may be in `words`.
const char *job_open_channel(Channel **channel, char words[MPI_MAX_ERROR_STRING]);
// Never waits for another rank.
void job_close_channel(Channel *channel);
// Why this thread cannot call MPI now; or NULL.
const char *job_obstacle(void);

#endif
