// MPI cannot start twice, so it lasts as long as the process, whatever Lua states come and go.
#include "mpi/job.h"

#include "mpi/system.h"

#include <stdio.h>

// How long a rank that fails waits for the others to end as well, with their output, before it stops them.
static const double GRACE_SECONDS = 2.0;

static struct {
  bool is_joined;
  MPI_Comm farewell; // if this module started MPI
  Channel *channels;
} job;

const char *job_obstacle(void) {
  int is_started, is_over, thread_level = MPI_THREAD_MULTIPLE, is_main = 1;
  if (process_is_forked()) {
    return "a child that was forked is no rank of the job";
  }
  MPI_Finalized(&is_over);
  if (is_over) {
    return "MPI has been finalised";
  }
  MPI_Initialized(&is_started);
  if (is_started) {
    MPI_Query_thread(&thread_level);
  }
  if (thread_level < MPI_THREAD_SERIALIZED) {
    MPI_Is_thread_main(&is_main);
  }
  return is_main ? NULL : "the host started MPI for its main thread only, and this is another";
}

// Frees the channels that no state holds, once the other ranks know.
static void sweep_channels(void) {
  for (Channel **link = &job.channels; *link;) {
    Channel *channel = *link;
    if (!channel->is_held && channel_has_left(channel)) {
      *link = channel->next;
      channel_free(channel);
    } else {
      link = &channel->next;
    }
  }
}

static void leave_channels(void) {
  process_lock();
  for (Channel *channel = job.channels; channel; channel = channel->next) {
    channel_leave(channel);
  }
  process_unlock();
}

// MPI_Finalize calls this first, whoever calls that.
static int on_finalize(MPI_Comm self, int key, void *value, void *extra) {
  (void)self, (void)key, (void)value, (void)extra;
  leave_channels();
  process_lock();
  for (Channel *channel = job.channels; channel; channel = channel->next) {
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): posted above
    MPI_Wait(&channel->leaving, MPI_STATUS_IGNORE);
  }
  sweep_channels();
  process_unlock();
  return MPI_SUCCESS;
}

// Sleeps while it waits, since another rank may need this core for long.
static bool all_ranks_end(bool is_patient) {
  MPI_Request barrier;
  int has_ended = 0;
  double deadline = MPI_Wtime() + GRACE_SECONDS;
  MPI_Ibarrier(job.farewell, &barrier);
  while (MPI_Test(&barrier, &has_ended, MPI_STATUS_IGNORE) == MPI_SUCCESS && !has_ended &&
         (is_patient || MPI_Wtime() < deadline)) {
    process_nap();
  }
  return has_ended;
}

// Only the exit status tells a script that failed from one that finished: lua_close is the same for both.
static void end_job(int status) {
  if (job_obstacle()) {
    return;
  }
  (void)fflush(NULL);
  leave_channels();
  if (!all_ranks_end(status == 0)) {
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
}

static int start_mpi(void) {
  // Without a launcher, Open MPI would fork a daemon that only MPI_Comm_spawn needs.
  static const char isolated[] = "OMPI_MCA_ess_singleton_isolated";
  bool is_set = process_add_variable(isolated, "1");
  int provided, code = MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  if (is_set) {
    process_remove_variable(isolated);
  }
  code = code ? code : MPI_Comm_dup(MPI_COMM_WORLD, &job.farewell);
  if (code == MPI_SUCCESS) {
    process_at_exit(end_job);
  }
  return code;
}

static int join(void) {
  int is_started, key;
  MPI_Initialized(&is_started);
  int code = is_started ? MPI_SUCCESS : start_mpi();
  code = code ? code : MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
  code = code ? code : MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  job.is_joined = code == MPI_SUCCESS;
  process_watch_forks();
  return code;
}

const char *job_open_channel(Channel **channel, char words[MPI_MAX_ERROR_STRING]) {
  process_lock();
  const char *obstacle = job_obstacle();
  int code = obstacle || job.is_joined ? MPI_SUCCESS : join(), length;
  if (!obstacle && code == MPI_SUCCESS) {
    sweep_channels();
    code = channel_new(channel);
  }
  if (*channel) {
    (*channel)->is_held = true;
    (*channel)->next = job.channels;
    job.channels = *channel;
  } else if (!obstacle) {
    MPI_Error_string(code, words, &length);
    obstacle = words;
  }
  process_unlock();
  return obstacle;
}

void job_close_channel(Channel *channel) {
  if (process_is_forked()) {
    return;
  }
  process_lock();
  channel->is_held = false;
  if (!job_obstacle()) {
    channel_leave(channel);
  }
  process_unlock();
}
