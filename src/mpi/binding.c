// A rank that raised in the midst of a transfer would leave the others waiting. So each transfer takes the
// memory that it needs before its vote, or else finishes first and raises afterwards.
#include "mpi/binding.h"

#include "mpi/job.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { GATHER_ROOM = 4096 };

// The upvalue of the functions. Its user value has that room for each rank.
typedef struct {
  Channel *channel;
  bool is_operating;
} Holder;

// The Lua files add the user's line.
static _Noreturn void fail(lua_State *L, const char *why) {
  lua_pushfstring(L, "gpu.mpi: %s", why);
  lua_error(L);
  __builtin_unreachable();
}

static void check(lua_State *L, int code) {
  char words[MPI_MAX_ERROR_STRING];
  int length;
  if (code != MPI_SUCCESS) {
    MPI_Error_string(code, words, &length);
    fail(L, words);
  }
}

static Channel *get_channel(lua_State *L) {
  Channel *channel = ((Holder *)lua_touserdata(L, lua_upvalueindex(1)))->channel;
  const char *obstacle =
      channel ? job_obstacle() : "the module has shut down, because its Lua state is closing";
  if (obstacle) {
    fail(L, obstacle);
  }
  return channel;
}

// On the topic at index 1.
static Outcome vote(lua_State *L, Channel *channel, int64_t number, bool has_failed) {
  size_t length;
  const char *topic = luaL_checklstring(L, 1, &length);
  Outcome outcome = {0};
  if (!channel->left) {
    check(L, channel_vote(channel, (int64_t)XXH3_64bits(topic, length), number, has_failed, &outcome));
  }
  if (channel->left) {
    fail(L, lua_pushfstring(L, "the script has ended on rank %d, and this operation needs every rank",
                            channel->left - 1));
  }
  return outcome;
}

// (topic, number [, has failed]): the greatest number, or nothing unless the ranks agree.
static int agree(lua_State *L) {
  Outcome outcome = vote(L, get_channel(L), luaL_checkinteger(L, 2), lua_toboolean(L, 3));
  lua_pushinteger(L, outcome.number);
  return outcome.agrees;
}

// (topic, text): each rank's text, padded to the length that is also returned. False if one is longer than
// GATHER_ROOM, and nothing unless the ranks agree.
static int gather(lua_State *L) {
  Channel *channel = get_channel(L);
  size_t length;
  const char *text = luaL_checklstring(L, 2, &length);
  lua_getiuservalue(L, lua_upvalueindex(1), 1);
  char *blocks = lua_touserdata(L, -1);
  Outcome outcome = vote(L, channel, (int64_t)length, false);
  if (!outcome.agrees || outcome.number > GATHER_ROOM) {
    lua_pushboolean(L, false);
    return outcome.agrees;
  }
  size_t longest = (size_t)outcome.number;
  char *own = blocks + longest * (size_t)channel->rank;
  memset(own, 0, longest);
  memcpy(own, text, length);
  check(L, MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, blocks, (int)longest, MPI_BYTE, channel->communicator));
  lua_pushlstring(L, blocks, longest * (size_t)channel->size);
  lua_pushinteger(L, outcome.number);
  return 2;
}

// Exchanging messages, each of which is a list of strings

typedef struct {
  Envelope envelope;
  const char *bytes;
  int rank;
} Outgoing;

// Describes each string of the messages at index 2, if there is a `list`. Returns how many there are.
static size_t list_outgoing(lua_State *L, int64_t chunk, Outgoing *list) {
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
    lua_Unsigned strings = lua_rawlen(L, -1);
    for (lua_Unsigned i = 1; list && i <= strings; i++, lua_pop(L, 1)) {
      size_t length;
      lua_rawgeti(L, -1, (lua_Integer)i);
      const char *bytes = luaL_checklstring(L, -1, &length);
      list[count + i - 1] =
          (Outgoing){{(int64_t)length, chunk, i == strings}, bytes, (int)lua_tointeger(L, -3)};
    }
    count += strings;
  }
  return count;
}

typedef struct {
  const Channel *channel;
  int rank, code;
  Envelope envelope;
  bool is_received;
} Incoming;

// (incoming, strings by rank): adds the string to those of its rank.
static int keep_string(lua_State *L) {
  Incoming *incoming = lua_touserdata(L, 1);
  lua_rawgeti(L, 2, incoming->rank);
  luaL_Buffer text;
  char *bytes = luaL_buffinitsize(L, &text, (size_t)incoming->envelope.length);
  incoming->code = channel_receive(incoming->channel, incoming->rank, &incoming->envelope, bytes);
  incoming->is_received = true;
  luaL_pushresultsize(&text, (size_t)incoming->envelope.length);
  lua_rawseti(L, 3, (lua_Integer)lua_rawlen(L, 3) + 1);
  return 0;
}

// Into the list for that rank at index 3. Clears `is_kept` if memory runs out.
static int receive_message(lua_State *L, const Channel *channel, int rank, bool *is_kept) {
  Incoming incoming = {channel, rank};
  while (incoming.code == MPI_SUCCESS && !incoming.envelope.is_last) {
    incoming.is_received = false;
    incoming.code = channel_receive_envelope(channel, rank, &incoming.envelope);
    if (incoming.code == MPI_SUCCESS && *is_kept) {
      lua_pushcfunction(L, keep_string);
      lua_pushlightuserdata(L, &incoming);
      lua_pushvalue(L, 3);
      *is_kept = lua_pcall(L, 2, 0, 0) == LUA_OK;
      lua_pop(L, !*is_kept);
    }
    if (incoming.code == MPI_SUCCESS && !incoming.is_received) {
      incoming.code = channel_receive(channel, rank, &incoming.envelope, NULL);
    }
  }
  return incoming.code;
}

// (topic, messages by rank, empty lists by rank, chunk): sends the messages, and fills each list with the one
// from that rank. Returns whether the ranks agree.
static int exchange(lua_State *L) {
  Channel *channel = get_channel(L);
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_checktype(L, 3, LUA_TTABLE);
  lua_Integer chunk = luaL_optinteger(L, 4, MAX_CHUNK);
  luaL_argcheck(L, chunk >= 1 && chunk <= MAX_CHUNK, 4, "out of range");
  size_t count = list_outgoing(L, chunk, NULL), request_count = 0;
  Outgoing *list = lua_newuserdatauv(L, count * sizeof(Outgoing), 0);
  list_outgoing(L, chunk, list);
  for (size_t i = 0; i < count; i++) {
    request_count += envelope_requests(&list[i].envelope);
  }
  MPI_Request *requests = lua_newuserdatauv(L, request_count * sizeof(MPI_Request), 0);
  for (size_t i = 0; i < request_count; i++) {
    requests[i] = MPI_REQUEST_NULL;
  }
  if (!vote(L, channel, 0, false).agrees) {
    return 0;
  }
  int code = MPI_SUCCESS;
  bool is_kept = true;
  for (size_t i = 0, used = 0; code == MPI_SUCCESS && i < count;
       used += envelope_requests(&list[i++].envelope)) {
    code = channel_send(channel, list[i].rank, &list[i].envelope, list[i].bytes, requests + used);
  }
  for (lua_pushnil(L); code == MPI_SUCCESS && lua_next(L, 3); lua_pop(L, 1)) {
    code = receive_message(L, channel, (int)lua_tointeger(L, -2), &is_kept);
  }
  for (size_t i = 0; i < request_count; i++) {
    int waited = MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    code = code ? code : waited;
  }
  check(L, code);
  if (!is_kept) {
    fail(L, "not enough memory for a message from another rank");
  }
  lua_pushboolean(L, true);
  return 1;
}

// (function, ...): as pcall, but gives nothing inside another such call. A flag in Lua would stay set if a
// host's hook raised just before it was cleared.
static int call_alone(lua_State *L) {
  Holder *holder = lua_touserdata(L, lua_upvalueindex(1));
  if (holder->is_operating) {
    return 0;
  }
  lua_pushboolean(L, true);
  lua_insert(L, 1);
  holder->is_operating = true;
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  holder->is_operating = false;
  if (status != LUA_OK) {
    lua_pushboolean(L, false);
    lua_replace(L, 1);
  }
  return lua_gettop(L);
}

// Split arrays are userdata, so that nothing takes one for a table of elements.

// (value, metatable)
static int box(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  *(void **)lua_newuserdatauv(L, sizeof(void *), 1) = lua_touserdata(L, lua_upvalueindex(1));
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, 2);
  lua_setmetatable(L, -2);
  return 1;
}

// (anything): the value in it, if it is a box.
static int unbox(lua_State *L) {
  bool is_box = lua_type(L, 1) == LUA_TUSERDATA && lua_rawlen(L, 1) == sizeof(void *) &&
                *(void **)lua_touserdata(L, 1) == lua_touserdata(L, lua_upvalueindex(1));
  lua_pushnil(L);
  if (is_box) {
    lua_getiuservalue(L, 1, 1);
  }
  return 1;
}

static int close_channel(lua_State *L) {
  Holder *holder = lua_touserdata(L, 1);
  if (holder->channel) {
    job_close_channel(holder->channel);
    holder->channel = NULL;
  }
  return 0;
}

static void set_integer(lua_State *L, const char *name, int value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

void binding_push(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"agree", agree}, {"gather", gather}, {"exchange", exchange}, {"call_alone", call_alone}, {"box", box},
      {"unbox", unbox}, {NULL, NULL}};
  lua_newtable(L);
  Holder *holder = lua_newuserdatauv(L, sizeof(Holder), 1);
  *holder = (Holder){0};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_channel);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  char words[MPI_MAX_ERROR_STRING];
  const char *obstacle = job_open_channel(&holder->channel, words);
  if (obstacle) {
    fail(L, obstacle);
  }
  lua_newuserdatauv(L, (size_t)GATHER_ROOM * (size_t)holder->channel->size, 0);
  lua_setiuservalue(L, -2, 1);
  luaL_setfuncs(L, functions, 1);
  set_integer(L, "rank", holder->channel->rank);
  set_integer(L, "size", holder->channel->size);
  set_integer(L, "local_rank", holder->channel->local_rank);
  set_integer(L, "local_size", holder->channel->local_size);
  set_integer(L, "gather_room", GATHER_ROOM);
  lua_pushstring(L, getenv("LUAGPU_DEVICE"));
  lua_setfield(L, -2, "named_device");
}
