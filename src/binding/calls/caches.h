// What the binding remembers between calls.
#ifndef LUAGPU_CACHES_H
#define LUAGPU_CACHES_H

#include "binding/box.h"
#include "compiler/compiler.h"

// Boxes by 64-bit hash, in a Lua table. When it is full it starts again; the collector frees what is no
// longer in use.
typedef struct {
  int ref, count;
} BoxCache;

// Each `_ref` is a place in the registry.
struct Caches {
  int hashes_ref;   // weak: a Lua function to its hash, and its code's address to it
  int builtins_ref; // a C function to its builtin's index
  int callers_ref;  // keeps the strings of callers' positions
  BoxCache variants, plans;
  Arena spare; // for the next job
  int64_t routine_count;
  lua_CFunction print; // Lua's own, once a trial has needed it
};

Caches *caches_get(lua_State *L, Context *context);
// Takes NULL. Called before the runtime is freed.
void caches_free(Caches *caches);

// Pushes a job, in a box.
Job *job_push(lua_State *L, Context *context);
// Releases the job at `index`, and keeps some of its memory for the next.
void job_finish(lua_State *L, Context *context, int index);
// Raises the refusal of the failed job.
_Noreturn void raise_refusal(lua_State *L, Job *job);

uint64_t hash_bytes(const void *bytes, size_t size);
// Pushes the box with this hash, or nil. Allocates nothing, so runs no finalizer.
void *cache_find(lua_State *L, const BoxCache *cache, uint64_t hash);
// Stores the box at the top of the stack, and leaves it there.
void cache_store(lua_State *L, BoxCache *cache, uint64_t hash);

#endif
