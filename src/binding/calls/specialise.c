// The search among a function's routines for one whose guards hold, and the making of a new one.
#include "binding/calls/builtins.h"
#include "binding/calls/functions.h"
#include "binding/captured/walk.h"
#include "binding/devices/target.h"
#include "binding/limits.h"

#include <string.h>

enum { MAX_VARIANTS = 64, MAX_ATTEMPTS = MAX_ADVICE / 2 };

// In a box, whose user value is the next variant with the same hash.
typedef struct {
  Request request;
  Routine *routine;
  int replayed_count; // of its reads; the rest always see the same
} Variant;

static void make_room(lua_State *L, int count) {
  luaL_checkstack(L, count + LUA_MINSTACK, "too many captured values");
}

static bool has_same_request(const Call *call, const Variant *variant) {
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a request starts zeroed, padding included
  return memcmp(&variant->request, &call->request, sizeof call->request) == 0;
}

static void drop_reads(Call *call) {
  if (call->walk_index) {
    walk_release(call);
  }
  lua_settop(call->L, call->first_read_index - 1);
}

// Leaves the reads' values on the stack if every guard holds.
static bool replay(Call *call, const Variant *variant) {
  const Routine *routine = variant->routine;
  make_room(call->L, variant->replayed_count);
  call->first_read_index = lua_gettop(call->L) + 1;
  call->atlas = routine->atlas;
  call->walk_index = 0;
  bool holds = true;
  for (int i = 0; holds && i < variant->replayed_count; i++) {
    if (routine->reads[i].is_skipped) {
      lua_pushnil(call->L);
      continue;
    }
    Seen seen;
    take_step(call, &routine->reads[i], &seen);
    holds = seen_equal(&seen, &routine->reads[i].seen);
  }
  if (holds && (!routine->atlas || walk_is_sound(call, routine))) {
    return true;
  }
  drop_reads(call);
  return false;
}

typedef struct {
  Host host;
  Call *call;
} CallHost;

static void host_read(Host *host, int number, Read *read) {
  Call *call = ((CallHost *)host)->call;
  lua_settop(call->L, call->first_read_index + number - 1);
  make_room(call->L, 1);
  call->atlas = host->atlas;
  take_step(call, read, &read->seen);
}

static Dump host_dump(Host *host, Job *job, int number) {
  const Call *call = ((CallHost *)host)->call;
  return dump_function(call->L, job, call->first_read_index + number);
}

static Constants host_fold(Host *host, Job *job, const char *builtin, Constants arguments) {
  const Call *call = ((CallHost *)host)->call;
  return fold_builtin(call->L, call->context, job, builtin, arguments);
}

static const char *host_walk(Host *host) {
  Call *call = ((CallHost *)host)->call;
  if (!call_walk(call)->problem && !host->advice->wants_retry) {
    walk_on(call);
  }
  return call_walk(call)->problem;
}

static void release_variant(void *variant) {
  routine_release(((Variant *)variant)->routine);
}

// The read that this one takes beside its parent; or else its parent.
static int partner_of(const Read *read) {
  bool has_one = read->step == STEP_SAME || read->step == STEP_SAME_UPVALUE || read->step == STEP_RECODING;
  return has_one ? (int)read->index : read->parent;
}

// Of a function whose helpers never change, only the reads that start at an input or give an argument need
// replaying, and those that lead to them. Marks the others, and returns the count up to the last.
static int skip_fixed_reads(Routine *routine) {
  Read *reads = (Read *)routine->reads; // no other call has seen them yet
  for (int i = 0; i < routine->read_count; i++) {
    reads[i].is_skipped = reads[i].step > STEP_LIBRARY
                              ? reads[reads[i].parent].is_skipped && reads[partner_of(&reads[i])].is_skipped
                              : reads[i].step == STEP_LIBRARY || reads[i].index == 0;
  }
  for (int i = 0; i < routine->argument_count; i++) {
    reads[routine->arguments[i].read].is_skipped &= !routine->arguments[i].is_used;
  }
  int count = 0;
  for (int i = routine->read_count - 1; i >= 0; i--) {
    reads[i].is_skipped &= !reads[i].is_written;
    count = count || reads[i].is_skipped ? count : i + 1;
    if (!reads[i].is_skipped && reads[i].step > STEP_LIBRARY) {
      reads[reads[i].parent].is_skipped = reads[partner_of(&reads[i])].is_skipped = false;
    }
  }
  return count;
}

// Puts the variant at `index` first in its list, and lets the oldest go.
static void remember(Call *call, int index, uint64_t hash) {
  lua_State *L = call->L;
  BoxCache *variants = &call->context->caches->variants;
  cache_find(L, variants, hash);
  lua_setiuservalue(L, index, 1);
  lua_pushvalue(L, index);
  cache_store(L, variants, hash);
  for (int count = 1; count < MAX_VARIANTS && !lua_isnil(L, -1); count++) {
    lua_getiuservalue(L, -1, 1);
    lua_replace(L, -2);
  }
  if (!lua_isnil(L, -1)) {
    lua_pushnil(L);
    lua_setiuservalue(L, -2, 1);
  }
  lua_pop(L, 1);
}

// Each attempt that fails on its atlas leaves advice for the next.
static Routine *attempt_until_settled(Call *call, Job *job, Variant *variant) {
  Advice advice;
  advice.count = 0;
  call->advice = &advice;
  for (int attempts = 1;; attempts++) {
    CallHost host = {{host_read, host_dump, host_fold, host_walk, &advice}, call};
    advice.wants_retry = false;
    call->job = job;
    call->walk_index = 0;
    variant->routine = compile_routine(job, &host.host, &call->request);
    call->job = NULL;
    if (variant->routine && variant->routine->atlas && !walk_is_sound(call, variant->routine)) {
      routine_release(variant->routine);
      variant->routine = NULL;
      job->message = "cannot compile a function whose captured tables change while they are read";
    }
    if (!variant->routine) {
      drop_reads(call);
    }
    if (variant->routine || !advice.wants_retry || attempts == MAX_ATTEMPTS) {
      call->advice = NULL;
      return variant->routine;
    }
    job_reset(job);
  }
}

static void compile(Call *call, uint64_t hash) {
  lua_State *L = call->L;
  Context *context = call->context;
  double start = runtime_clock();
  Variant *variant = box_push(L, context, sizeof *variant, release_variant);
  Job *job = job_push(L, context);
  int job_index = lua_gettop(L);
  call->first_read_index = job_index + 1;
  memcpy(&variant->request, &call->request, sizeof call->request);
  call->routine = attempt_until_settled(call, job, variant);
  runtime_stats(context->runtime)->seconds.translate += runtime_clock() - start;
  // In the interpreter, what the compiler refuses could catch the error that ends a loop, or hide from the
  // hook.
  if (!call->routine && (!call->request.target.is_interpreted || context->limits.steps > 0)) {
    raise_refusal(L, job);
  }
  job_finish(L, context, job_index);
  if (!call->routine) {
    return;
  }
  bool may_skip = call->has_fixed_function && !call->routine->atlas && !call->routine->stages_tables;
  variant->replayed_count = may_skip ? skip_fixed_reads(call->routine) : call->routine->read_count;
  call->routine->serial = ++context->caches->routine_count;
  function_position(L, call->function_index, call->routine->origin, sizeof call->routine->origin);
  remember(call, job_index - 1, hash);
}

static void find_routine(Call *call) {
  lua_State *L = call->L;
  Target target = device_target(call->context, call->device);
  memcpy(&call->request.target, call->target ? call->target : &target, sizeof target);
  uint64_t hash = hash_bytes(&call->request, sizeof call->request) ^ (uint64_t)call->function.detail;
  const Variant *variant = cache_find(L, &call->context->caches->variants, hash);
  while (variant && !(has_same_request(call, variant) && replay(call, variant))) {
    lua_getiuservalue(L, -1, 1);
    lua_replace(L, -2);
    variant = box_at(L, -1);
  }
  if (variant) {
    call->routine = variant->routine;
  } else {
    compile(call, hash);
  }
  if (call->ran_metamethod) {
    array_test_stack(L, call->context);
  }
}

static Device *captured_device(const Call *call) {
  for (int i = 0; i < call->routine->read_count; i++) {
    const Read *read = &call->routine->reads[i];
    if (read->seen.kind == SEEN_ARRAY && read->step != STEP_BYTES && read->step != STEP_STAGE) {
      return array_content(lua_touserdata(call->L, call->first_read_index + i))->device;
    }
  }
  return call->device;
}

void call_specialise(Call *call) {
  lua_State *L = call->L;
  caches_get(L, call->context);
  call->request.counts_steps = call->steps > 0;
  lua_pushvalue(L, call->function_index);
  observe(call, &call->function);
  lua_pop(L, 1);
  find_routine(call);
  Device *device = call->may_change_device && call->routine ? captured_device(call) : call->device;
  if (device != call->device) {
    call->device = device;
    find_routine(call);
  }
  // A new string may pass through a chain of dictionaries, one for each round.
  for (int round = 0; call->must_read_again && call->routine && round < call->routine->read_count; round++) {
    call->must_read_again = false;
    find_routine(call);
  }
  if (call->context->limits.is_sealed && call->routine) {
    limits_require_private_memory(call);
  }
}
