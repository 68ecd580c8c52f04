// What lua/gpu/streams.lua makes streams and events from.
#include "binding/devices/streams.h"

#include "binding/box.h"
#include "binding/devices/devices.h"
#include "binding/faults/fault.h"
#include "binding/module.h"

// What the collector is told that a stream weighs, since it cannot see the driver's part.
enum { STREAM_KIB = 16 };

// Scopes

static void select_scope(Context *context, StreamScope *scope) {
  if (context->scope != scope) {
    context->scope = scope;
    runtime_select_queue(context->runtime, scope ? scope->queue : NULL);
  }
}

// A thread that has no scope of its own is in that of the nearest one that resumed it, which woke last.
void scope_follow(lua_State *L, Context *context) {
  StreamScope *own = NULL, *inherited = NULL;
  uint64_t now = ++context->scope_clock;
  for (StreamScope *scope = context->scopes; scope; scope = scope->next) {
    scope->woken = lua_status(scope->thread) != LUA_OK ? 0 : scope->woken ? scope->woken : now;
    own = !own && scope->thread == L ? scope : own;
    inherited = scope->woken > (inherited ? inherited->woken : 0) ? scope : inherited;
  }
  select_scope(context, own ? own : inherited);
}

static void release_scope(void *body) {
  StreamScope *scope = body;
  if (!scope->link) {
    return;
  }
  *scope->link = scope->next;
  if (scope->next) {
    scope->next->link = scope->link;
  }
  scope->link = NULL;
  if (scope->context->scope == scope) {
    select_scope(scope->context, NULL);
  }
}

// Streams

typedef struct {
  Context *context;
  Queue *queue;
} StreamBox;

static void release_stream(void *body) {
  StreamBox *stream = body;
  if (!stream->queue) {
    return;
  }
  // A finalizer may have brought the stream back to life, and be running something in it.
  for (StreamScope *scope = stream->context->scopes; scope; scope = scope->next) {
    if (scope->queue == stream->queue) {
      release_scope(scope);
    }
  }
  queue_release(stream->queue);
}

static Queue *check_queue(lua_State *L, Context *context, int index) {
  const StreamBox *stream = box_test(L, context, index, release_stream);
  if (!stream) {
    raise_error(L, "attempt to use a stream that was collected");
  }
  return stream->queue;
}

// ([device]): a handle, its number and its device.
static int new_stream(lua_State *L) {
  Context *context = context_get(L);
  Device *device = lua_isnoneornil(L, 1) ? context_device(L, context) : check_device(L, context, 1);
  if (lua_gc(L, LUA_GCISRUNNING) == 1) {
    lua_gc(L, LUA_GCSTEP, STREAM_KIB);
  }
  StreamBox *stream = box_push(L, context, sizeof(StreamBox), release_stream);
  Queue *queue = NULL;
  context_check(L, context, queue_new(device, &queue));
  *stream = (StreamBox){context, queue};
  lua_pushinteger(L, queue_number(queue));
  push_device(L, context, device);
  return 3;
}

// (stream): a value to close, until when this thread's work goes to the stream.
static int enter_stream(lua_State *L) {
  Context *context = context_get(L);
  StreamScope *scope = box_push(L, context, sizeof(StreamScope), release_scope);
  lua_pushthread(L);
  lua_setiuservalue(L, -2, 1);
  Queue *queue = check_queue(L, context, 1);
  *scope = (StreamScope){
      context, L, queue, queue_device(queue), context->scopes, &context->scopes, ++context->scope_clock};
  if (scope->next) {
    scope->next->link = &scope->next;
  }
  context->scopes = scope;
  return 1;
}

static int checkpoint_stream(lua_State *L) {
  Context *context = context_get(L);
  uint64_t tick = 0;
  context_check(L, context, queue_checkpoint(check_queue(L, context, 1), &tick));
  lua_pushinteger(L, (lua_Integer)tick);
  return 1;
}

// (stream, checkpoint)
static int poll_stream(lua_State *L) {
  Context *context = context_get(L);
  uint64_t tick = (uint64_t)luaL_checkinteger(L, 2);
  bool is_finished = false;
  context_check(L, context, queue_poll(check_queue(L, context, 1), tick, &is_finished));
  lua_pushboolean(L, is_finished);
  return 1;
}

// ([stream]): waits for it, or for all work, and keeps the faults.
static int finish(lua_State *L) {
  Context *context = context_get(L);
  context_check(L, context,
                lua_isnoneornil(L, 1) ? runtime_finish(context->runtime, NULL)
                                      : queue_finish(check_queue(L, context, 1), NULL));
  return 0;
}

static int sync_stream(lua_State *L) {
  Context *context = context_get(L);
  Fault *fault = NULL;
  context_check(L, context, queue_finish(check_queue(L, context, 1), &fault));
  if (fault) {
    raise_fault(L, fault);
  }
  return 0;
}

// Events

static void release_event(void *body) {
  Marker *marker = *(Marker **)body;
  if (marker) {
    marker_free(marker);
  }
}

static Marker *check_marker(lua_State *L, Context *context, int index) {
  Marker **marker = box_test(L, context, index, release_event);
  if (!marker) {
    raise_error(L, "attempt to use an event that was collected");
  }
  return *marker;
}

static int record_event(lua_State *L) {
  Context *context = context_get(L);
  Marker **marker = box_push(L, context, sizeof(Marker *), release_event);
  context_check(L, context, marker_new(check_queue(L, context, 1), marker));
  return 1;
}

// (stream, event)
static int await_event(lua_State *L) {
  Context *context = context_get(L);
  context_check(L, context, queue_await(check_queue(L, context, 1), check_marker(L, context, 2)));
  return 0;
}

static int wait_for_event(lua_State *L) {
  Context *context = context_get(L);
  context_check(L, context, marker_wait(check_marker(L, context, 1)));
  return 0;
}

static int poll_event(lua_State *L) {
  Context *context = context_get(L);
  bool is_reached = false;
  context_check(L, context, marker_poll(check_marker(L, context, 1), &is_reached));
  lua_pushboolean(L, is_reached);
  return 1;
}

// (earlier, later)
static int seconds_between(lua_State *L) {
  Context *context = context_get(L);
  double seconds = 0;
  context_check(L, context,
                marker_seconds(check_marker(L, context, 1), check_marker(L, context, 2), &seconds));
  lua_pushnumber(L, seconds);
  return 1;
}

const luaL_Reg stream_functions[] = {
    {"event_poll", poll_event},     {"event_seconds", seconds_between},
    {"event_wait", wait_for_event}, {"finish", finish},
    {"stream_await", await_event},  {"stream_checkpoint", checkpoint_stream},
    {"stream_enter", enter_stream}, {"stream_new", new_stream},
    {"stream_poll", poll_stream},   {"stream_record", record_event},
    {"stream_sync", sync_stream},   {NULL, NULL},
};
