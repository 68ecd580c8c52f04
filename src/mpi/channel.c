#include "mpi/channel.h"

#include <stdlib.h>

enum { TAG, ENVELOPE_FIELDS = sizeof(Envelope) / sizeof(int64_t) };

static int find_place(Channel *channel) {
  MPI_Comm all = channel->communicator, machine;
  int code = MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
  code = code ? code : MPI_Comm_rank(all, &channel->rank);
  code = code ? code : MPI_Comm_size(all, &channel->size);
  code = code ? code : MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  if (code == MPI_SUCCESS) {
    MPI_Comm_rank(machine, &channel->local_rank);
    MPI_Comm_size(machine, &channel->local_size);
    MPI_Comm_free(&machine);
  }
  return code;
}

int channel_new(Channel **channel) {
  Channel made = {.leaving = MPI_REQUEST_NULL};
  int code = MPI_Comm_dup(MPI_COMM_WORLD, &made.communicator);
  if (code != MPI_SUCCESS) {
    return code;
  }
  code = find_place(&made);
  *channel = code ? NULL : malloc(sizeof made);
  if (!*channel) {
    MPI_Comm_free(&made.communicator);
    return code ? code : MPI_ERR_NO_MEM;
  }
  **channel = made;
  return MPI_SUCCESS;
}

void channel_free(Channel *channel) {
  MPI_Comm_free(&channel->communicator);
  free(channel);
}

// A vote that waits would not match one that does not, so none does.
static int cast(const Channel *channel, int64_t *vote, MPI_Request *request) {
  return MPI_Iallreduce(MPI_IN_PLACE, vote, VOTE_FIELDS, MPI_INT64_T, MPI_MAX, channel->communicator,
                        request);
}

int channel_vote(Channel *channel, int64_t topic, int64_t number, bool has_failed, Outcome *outcome) {
  int64_t vote[VOTE_FIELDS] = {
      [VOTE_TOPIC] = topic, [VOTE_NOT_TOPIC] = ~topic, [VOTE_NUMBER] = number, [VOTE_FAILED] = has_failed};
  MPI_Request request = MPI_REQUEST_NULL;
  int code = cast(channel, vote, &request), waited = MPI_Wait(&request, MPI_STATUS_IGNORE);
  channel->left = (int)vote[VOTE_LEFT];
  *outcome = (Outcome){vote[VOTE_NUMBER], vote[VOTE_TOPIC] == ~vote[VOTE_NOT_TOPIC] && !vote[VOTE_FAILED]};
  return code ? code : waited;
}

void channel_leave(Channel *channel) {
  if (!channel->left) {
    channel->last_vote[VOTE_LEFT] = channel->left = channel->rank + 1;
    cast(channel, channel->last_vote, &channel->leaving);
  }
}

bool channel_has_left(Channel *channel) {
  int is_known = 0;
  channel_leave(channel);
  MPI_Test(&channel->leaving, &is_known, MPI_STATUS_IGNORE);
  return is_known; // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): a test stands for the wait
}

static int chunk_length(const Envelope *envelope, int64_t start) {
  return (int)(envelope->length - start < envelope->chunk ? envelope->length - start : envelope->chunk);
}

size_t envelope_requests(const Envelope *envelope) {
  return 1 + (size_t)((envelope->length + envelope->chunk - 1) / envelope->chunk);
}

int channel_send(const Channel *channel, int rank, const Envelope *envelope, const char *bytes,
                 MPI_Request *requests) {
  int code = MPI_Isend(envelope, ENVELOPE_FIELDS, MPI_INT64_T, rank, TAG, channel->communicator, requests);
  for (int64_t start = 0; code == MPI_SUCCESS && start < envelope->length; start += envelope->chunk) {
    code = MPI_Isend(bytes + start, chunk_length(envelope, start), MPI_BYTE, rank, TAG, channel->communicator,
                     ++requests);
  }
  return code;
}

int channel_receive_envelope(const Channel *channel, int rank, Envelope *envelope) {
  return MPI_Recv(envelope, ENVELOPE_FIELDS, MPI_INT64_T, rank, TAG, channel->communicator,
                  MPI_STATUS_IGNORE);
}

int channel_receive(const Channel *channel, int rank, const Envelope *envelope, char *bytes) {
  static char drain[MAX_CHUNK]; // never read, and takes no memory until it is needed
  int code = MPI_SUCCESS;
  for (int64_t start = 0; code == MPI_SUCCESS && start < envelope->length; start += envelope->chunk) {
    code = MPI_Recv(bytes ? bytes + start : drain, chunk_length(envelope, start), MPI_BYTE, rank, TAG,
                    channel->communicator, MPI_STATUS_IGNORE);
  }
  return code;
}
