// Which stream the running code is in.
#ifndef LUAGPU_BINDING_STREAMS_H
#define LUAGPU_BINDING_STREAMS_H

#include "binding/context.h"
#include "runtime/queues/streams.h"

// One call of a stream's `run`. It lives in a box that keeps its thread alive.
struct StreamScope {
  Context *context;
  lua_State *thread;
  Queue *queue;
  Device *device;            // the current one within it
  StreamScope *next, **link; // in the Context's list, the latest first
  uint64_t woken;            // when its thread was first seen not to be suspended; 0 while it is
};

// Selects the scope that `L` is in. A coroutine can yield or be resumed between any two calls of the module.
void scope_follow(lua_State *L, Context *context);

#endif
