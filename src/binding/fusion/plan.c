#include "binding/fusion/plan.h"

#include "binding/devices/target.h"

#include <string.h>

static unsigned char *put(unsigned char *next, const void *bytes, size_t size) {
  return (unsigned char *)memcpy(next, bytes, size) + size;
}

size_t chain_key(const Chain *chain, unsigned char *key) {
  unsigned char header[] = {(unsigned char)chain->link_count,
                            (unsigned char)chain->leaf_count,
                            (unsigned char)chain->output_count,
                            chain->is_small,
                            chain->is_aliased,
                            chain->has_long_rows,
                            (unsigned char)chain->lockstep};
  unsigned char *next = put(key, header, sizeof header);
  for (int i = 0; i < chain->link_count; i++) {
    next = put(next, &chain->links[i]->serial, sizeof(int64_t));
  }
  next = put(next, chain->wires, (size_t)chain->wire_count * sizeof(Wire));
  next = put(next, chain->outputs, (size_t)chain->output_count * sizeof(Wire));
  next = put(next, chain->leaves, (size_t)chain->leaf_count * sizeof chain->leaves[0]);
  return (size_t)(next - key);
}

// Fills in what a plan is known by, and returns its hash.
static uint64_t identify(Plan *plan, const Context *context, Device *device, const Chain *chain) {
  plan->device = device;
  plan->is_gpu = uses_gpu_schedule(context, device);
  plan->has_lines = context->debugs;
  plan->key_size = chain_key(chain, plan->key);
  return hash_bytes(plan->key, plan->key_size) ^ ((uintptr_t)device + plan->is_gpu);
}

const Plan *plan_find(lua_State *L, const Context *context, Device *device, const Chain *chain) {
  Plan wanted;
  const Plan *plan = cache_find(L, &context->caches->plans, identify(&wanted, context, device, chain));
  lua_pop(L, 1);
  bool matches = plan && plan->device == device && plan->is_gpu == wanted.is_gpu &&
                 plan->has_lines == wanted.has_lines && plan->key_size == wanted.key_size &&
                 memcmp(plan->key, wanted.key, wanted.key_size) == 0;
  return matches ? plan : NULL;
}

static void release_plan(void *body) {
  Plan *plan = body;
  kernel_release(plan->kernel);
  program_release(plan->program);
}

void plan_begin(lua_State *L, Context *context) {
  box_push(L, context, sizeof(Plan), release_plan);
  job_push(L, context);
}

static Plan *translate(lua_State *L, Context *context, const Chain *chain, const Target *target,
                       TextStyle style) {
  Plan *plan = box_at(L, -2);
  Job *job = box_at(L, -1);
  double start = runtime_clock();
  plan->kernel = compile_kernel(job, chain, target, style);
  runtime_stats(context->runtime)->seconds.translate += runtime_clock() - start;
  if (!plan->kernel) {
    raise_refusal(L, job);
  }
  job_finish(L, context, -1);
  lua_pop(L, 1);
  return plan;
}

void plan_build(lua_State *L, Context *context, Device *device, const Chain *chain) {
  Target target = device_target(context, device);
  Plan *plan = translate(L, context, chain, &target, context->debugs ? TEXT_WITH_LINES : TEXT_PLAIN);
  const Text *text = &plan->kernel->text;
  context_check(L, context, program_acquire(device, text->bytes, text->length, &plan->program));
  cache_store(L, &context->caches->plans, identify(plan, context, device, chain));
  lua_pop(L, 1);
}

void plan_push_text(lua_State *L, Context *context, const Chain *chain, const Target *target,
                    TextStyle style) {
  const Text *text = &translate(L, context, chain, target, style)->kernel->text;
  lua_pushlstring(L, text->bytes, text->length);
  box_release(L, -2);
}
