#ifndef SPEC_WORK_H
#define SPEC_WORK_H

#include "../embedding/host.h"

// With work.lua in the global `work`.
static inline lua_State *new_worker(void) {
  lua_State *L = new_state();
  RUN(L, "work = dofile 'spec/reliability/work.lua'");
  return L;
}

#endif
