// Uses states on many threads, from the process's very first call of the library.
#include "work.h"

#include <pthread.h>

enum { THREADS = 8, STATES_EACH = 3, MOVED_STATES = 4, MOVES = 4, LENT = 4 };

static pthread_barrier_t start;

static void *end_loan(void *tensor_loan) {
  luagpu_end_loan(tensor_loan);
  return NULL;
}

// NULL on the lua device.
static luagpu_loan *lend(lua_State *L) {
  luagpu_info info;
  luagpu_loan *loan = NULL;
  CHECK(luagpu_push_array(L, LUAGPU_I32, 1, &(int64_t){LENT}, (int32_t[LENT]){0}) == LUA_OK);
  CHECK(luagpu_describe(L, -1, &info) == LUA_OK);
  if (info.backend == LUAGPU_CUDA) {
    CHECK(luagpu_lend_cuda(L, -1, 0, &(void *){NULL}, &loan) == LUA_OK);
  } else if (info.backend == LUAGPU_OPENCL) {
    CHECK(luagpu_lend_opencl(L, -1, 0, &(struct _cl_mem *){NULL}, &(size_t){0}, &loan) == LUA_OK);
  }
  lua_pop(L, 1);
  return loan;
}

static void *use_own_states(void *number) {
  pthread_barrier_wait(&start);
  for (int i = 0; i < STATES_EACH; i++) {
    lua_State *L = new_worker();
    lua_pushinteger(L, *(int *)number * STATES_EACH + i);
    lua_setglobal(L, "seed");
    RUN(L, "work.check(seed) assert(#gpu.info() > 0)");
    pthread_t borrower;
    CHECK(pthread_create(&borrower, NULL, end_loan, lend(L)) == 0);
    RUN(L, "work.leave_pending()");
    lua_close(L);
    CHECK(pthread_join(borrower, NULL) == 0);
  }
  return NULL;
}

static void *open_state(void *state) {
  *(lua_State **)state = new_worker();
  RUN(*(lua_State **)state, "advance = work.in_stages() advance()");
  return NULL;
}

static void *advance_state(void *state) {
  RUN(*(lua_State **)state, "advance()");
  return NULL;
}

static void *close_state(void *state) {
  lua_close(*(lua_State **)state);
  return NULL;
}

// Gives each item to a new thread, and waits for them all.
static void on_threads(void *(*run)(void *item), void *items, size_t item_size, int count) {
  pthread_t threads[THREADS];
  for (int i = 0; i < count; i++) {
    CHECK(pthread_create(&threads[i], NULL, run, (char *)items + i * item_size) == 0);
  }
  for (int i = 0; i < count; i++) {
    CHECK(pthread_join(threads[i], NULL) == 0);
  }
}

int main(void) {
  int numbers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    numbers[i] = i;
  }
  CHECK(pthread_barrier_init(&start, NULL, THREADS) == 0);
  on_threads(use_own_states, numbers, sizeof *numbers, THREADS);
  puts("many states");

  lua_State *states[MOVED_STATES];
  on_threads(open_state, states, sizeof(lua_State *), MOVED_STATES);
  for (int move = 0; move < MOVES; move++) {
    on_threads(advance_state, states, sizeof(lua_State *), MOVED_STATES);
    advance_state(&states[move % MOVED_STATES]);
  }
  on_threads(close_state, states, sizeof(lua_State *), MOVED_STATES);
  puts("moved states");
  return 0;
}
