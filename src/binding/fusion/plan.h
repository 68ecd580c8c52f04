// A plan is a chain's kernel, and its program on one device.
#ifndef LUAGPU_PLAN_H
#define LUAGPU_PLAN_H

#include "binding/calls/caches.h"

enum {
  MAX_CHAIN_KEY = 16 + MAX_LINKS * sizeof(int64_t) + (MAX_WIRES + MAX_COLUMNS + MAX_LEAVES) * sizeof(Wire)
};

// In a box.
typedef struct {
  Kernel *kernel;
  Program *program;
  Device *device;
  bool is_gpu, has_lines;
  size_t key_size;
  unsigned char key[MAX_CHAIN_KEY];
} Plan;

// Writes bytes that are equal for chains with equal code, and returns how many.
size_t chain_key(const Chain *chain, unsigned char *key);

// NULL if there is none yet. Runs no finalizer, and the plan lasts until one can run.
const Plan *plan_find(lua_State *L, const Context *context, Device *device, const Chain *chain);

// Making a plan takes two steps, because the first can run finalizers, which can change a chain.
//
// Pushes an empty plan and a job.
void plan_begin(lua_State *L, Context *context);
// Translates the chain into the plan that plan_begin pushed, pops the job, and pushes the plan's text.
void plan_push_text(lua_State *L, Context *context, const Chain *chain, const Target *target,
                    TextStyle style);
// Translates it, builds and caches the plan, and pops both.
void plan_build(lua_State *L, Context *context, Device *device, const Chain *chain);

#endif
