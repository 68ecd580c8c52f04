#ifndef SPEC_WORK_H
#define SPEC_WORK_H

#include "../embedding/host.h"

// A sanitizer finds a leak or a wild pointer at once, and makes each repeat dear.
#ifdef __SANITIZE_ADDRESS__
enum { REPEATS = 8 };
#else
enum { REPEATS = 100 };
#endif

// With work.lua in the global `work`.
static inline lua_State *new_worker(void) {
  lua_State *L = new_state();
  RUN(L, "work = dofile 'spec/reliability/work.lua'");
  return L;
}

#endif
