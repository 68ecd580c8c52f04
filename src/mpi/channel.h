// One Lua state's own communicator. Functions return MPI's codes.
//
// Whatever the ranks do together starts with a vote, which has one size whatever follows. So ranks that are
// at different operations, have failed or have left still meet, and nobody waits for a message that never
// comes.
#ifndef LUAGPU_MPI_CHANNEL_H
#define LUAGPU_MPI_CHANNEL_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// MPI counts in ints, so a string travels in chunks of at most this many bytes.
enum { MAX_CHUNK = 16 << 20 };

// The greatest of each is elected.
enum { VOTE_TOPIC, VOTE_NOT_TOPIC, VOTE_NUMBER, VOTE_FAILED, VOTE_LEFT, VOTE_FIELDS };

typedef struct Channel {
  MPI_Comm communicator;
  int rank, size;
  int local_rank, local_size; // among the ranks of this machine
  int left;                   // one more than a rank that has left, after which there are no votes; or 0
  int64_t last_vote[VOTE_FIELDS];
  MPI_Request leaving; // that vote
  bool is_held;        // by a state
  struct Channel *next;
} Channel;

typedef struct {
  int64_t number; // the greatest
  bool agrees;    // all ranks have one topic, and none has failed
} Outcome;

// One of the strings of a message. It must stay as it is until its requests are complete.
typedef struct {
  int64_t length, chunk, is_last;
} Envelope;

// All ranks call it together.
int channel_new(Channel **channel);
void channel_free(Channel *channel);

// Sets `left` instead if a rank has left.
int channel_vote(Channel *channel, int64_t topic, int64_t number, bool has_failed, Outcome *outcome);
// Casts a last vote, without waiting.
void channel_leave(Channel *channel);
bool channel_has_left(Channel *channel);

// How many requests it takes to send.
size_t envelope_requests(const Envelope *envelope);
int channel_send(const Channel *channel, int rank, const Envelope *envelope, const char *bytes,
                 MPI_Request *requests);
int channel_receive_envelope(const Channel *channel, int rank, Envelope *envelope);
// Without `bytes` they are dropped, so that the sender can go on.
int channel_receive(const Channel *channel, int rank, const Envelope *envelope, char *bytes);

#endif
