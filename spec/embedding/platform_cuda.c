// The driver is loaded by hand, so that the specs build with no toolkit.
#include "platform.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>

#define SELF cuda_platform

// Calls `name`, whose parameters have the parenthesised `types`.
#define CUDA(name, types, ...) CHECK(((int(*) types)find(name))(__VA_ARGS__) == 0)
// The same, in the host's context, which is current only then.
#define IN_CONTEXT(...)                                \
  CUDA("cuCtxPushCurrent_v2", (void *), SELF.context); \
  CUDA(__VA_ARGS__);                                   \
  CUDA("cuCtxPopCurrent_v2", (void **), &(void *){NULL})

static atomic_int is_held;

static void *find(const char *name) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  void *function = library ? dlsym(library, name) : NULL;
  check_at(function != NULL, name, __FILE__, __LINE__);
  return function;
}

static void *new_queue(int is_out_of_order) {
  (void)is_out_of_order;
  void *stream = NULL;
  IN_CONTEXT("cuStreamCreate", (void **, unsigned), &stream, 1);
  return stream;
}

static void free_queue(void *queue) {
  IN_CONTEXT("cuStreamDestroy_v2", (void *), queue);
}

// Not the primary context, which the library would take by itself.
static void open_device(const char *name) {
  (void)name;
  CUDA("cuInit", (unsigned), 0);
  CUDA("cuCtxCreate_v2", (void **, unsigned, int), &SELF.context, 0, 0);
  CUDA("cuCtxPopCurrent_v2", (void **), &(void *){NULL});
  SELF.queue = new_queue(0);
}

static void *allocate(size_t bytes, const char *kind) {
  (void)kind;
  void *memory = NULL;
  IN_CONTEXT("cuMemAlloc_v2", (void **, size_t), &memory, bytes);
  return memory;
}

static void free_memory(void *memory) {
  IN_CONTEXT("cuMemFree_v2", (void *), memory);
}

static void finish(void) {
  IN_CONTEXT("cuStreamSynchronize", (void *), SELF.queue);
}

static void read_memory(void *memory, size_t offset, size_t bytes, void *target) {
  IN_CONTEXT("cuMemcpyDtoHAsync_v2", (void *, void *, size_t, void *), target, (char *)memory + offset, bytes,
             SELF.queue);
  finish();
}

static void write_memory(void *memory, size_t offset, size_t bytes, const void *source) {
  IN_CONTEXT("cuMemcpyHtoDAsync_v2", (void *, const void *, size_t, void *), (char *)memory + offset, source,
             bytes, SELF.queue);
  finish();
}

static void fill(void *memory, size_t offset, size_t count, int32_t value) {
  IN_CONTEXT("cuMemsetD32Async", (void *, int32_t, size_t, void *), (char *)memory + offset, value, count,
             SELF.queue);
}

static void wait_while_held(void *unused) {
  (void)unused;
  while (is_held) {
    sched_yield();
  }
}

static void hold(void) {
  is_held = 1;
  IN_CONTEXT("cuLaunchHostFunc", (void *, void (*)(void *), void *), SELF.queue, wait_while_held, NULL);
}

static void resume(void) {
  is_held = 0;
}

static int is_undisturbed(void) {
  void *current = NULL;
  CUDA("cuCtxGetCurrent", (void **), &current);
  return current != SELF.context;
}

Platform cuda_platform = {.open = open_device,
                          .new_queue = new_queue,
                          .free_queue = free_queue,
                          .allocate = allocate,
                          .free = free_memory,
                          .read = read_memory,
                          .write = write_memory,
                          .fill = fill,
                          .hold = hold,
                          .resume = resume,
                          .is_undisturbed = is_undisturbed};
