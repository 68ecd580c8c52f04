#include "binding/calls/caches.h"

#include "binding/calls/builtins.h"

#include <stdlib.h>

#include <xxhash.h>

enum { MAX_CACHED = 2048 };

static int new_table(lua_State *L) {
  lua_newtable(L);
  return luaL_ref(L, LUA_REGISTRYINDEX);
}

static Caches make_caches(lua_State *L) {
  Caches caches = {.callers_ref = new_table(L), .variants = {new_table(L)}, .plans = {new_table(L)}};
  lua_newtable(L);
  lua_newtable(L);
  lua_pushliteral(L, "kv");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  caches.hashes_ref = luaL_ref(L, LUA_REGISTRYINDEX);

  push_builtin_indices(L);
  caches.builtins_ref = luaL_ref(L, LUA_REGISTRYINDEX);
  return caches;
}

Caches *caches_get(lua_State *L, Context *context) {
  if (!context->caches) {
    Caches caches = make_caches(L);
    // A finalizer may have got there first.
    if (!context->caches) {
      context->caches = malloc(sizeof caches);
      if (!context->caches) {
        raise_out_of_memory(L);
      }
      *context->caches = caches;
    }
  }
  return context->caches;
}

void caches_free(Caches *caches) {
  if (caches) {
    arena_free(caches->spare);
  }
  free(caches);
}

static void release_job(void *job) {
  job_free(job);
}

Job *job_push(lua_State *L, Context *context) {
  Caches *caches = caches_get(L, context);
  Job *job = box_push(L, context, sizeof(Job), release_job);
  job->spare = caches->spare;
  caches->spare = (Arena){0};
  return job;
}

void job_finish(lua_State *L, Context *context, int index) {
  Job *job = box_at(L, index);
  job_reset(job);
  if (!context->caches->spare.pages) {
    context->caches->spare = job->spare;
    job->spare = (Arena){0};
  }
  box_release(L, index);
}

void raise_refusal(lua_State *L, Job *job) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (job->position.source) {
    lua_pushfstring(L, "%s:%d: ", job->position.source, job->position.line);
  } else {
    push_user_position(L);
  }
  lua_pushstring(L, job->message);
  lua_concat(L, 2);
  // The collector cannot see how large a job is.
  job_free(job);
  lua_error(L);
  __builtin_unreachable();
}

uint64_t hash_bytes(const void *bytes, size_t size) {
  return XXH3_64bits(bytes, size);
}

void *cache_find(lua_State *L, const BoxCache *cache, uint64_t hash) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, cache->ref);
  lua_rawgeti(L, -1, (lua_Integer)hash);
  lua_replace(L, -2);
  return box_at(L, -1);
}

void cache_store(lua_State *L, BoxCache *cache, uint64_t hash) {
  if (++cache->count > MAX_CACHED) {
    lua_newtable(L);
    lua_rawseti(L, LUA_REGISTRYINDEX, cache->ref);
    cache->count = 1;
  }
  lua_rawgeti(L, LUA_REGISTRYINDEX, cache->ref);
  lua_pushvalue(L, -2);
  lua_rawseti(L, -2, (lua_Integer)hash);
  lua_pop(L, 1);
}
