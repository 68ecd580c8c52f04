// Runs each step of scenario.lua again and again in a new state, and fails a different call each time.
//
//     sweep lua|c|driver DEPTH STEP...
//
// With a DEPTH of 0 every call fails in turn, both briefly and for as long as the script's call lasts. With
// another, only those that come by a new path through that many of the library's frames, and a few more.
// With -1, only those few.
#include "../embedding/host.h"
#include "injection.h"

#include <execinfo.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  MAX_CALLS = 1 << 20,
  MAX_FRAMES = 32,
  PATH_BUCKETS = 1 << 20,
  EXTRA_TRIALS = 5,
  LOADING_STRIDE = 9,
  PARSERS_ALLOCATIONS = 2,
  LENGTH = 5
};

extern const char __executable_start[], etext[]; // NOLINT(bugprone-reserved-identifier): the linker's

static Occasion swept;
static int depth;

// In place of a call to fail.
enum { REHEARSAL = -2, SURVEY = -1 };

typedef struct {
  const char *step;
  atomic_bool is_armed;
  bool is_survey;
  atomic_long calls;
  long first, end; // the calls that fail
  const char *_Atomic failed;
  int errors;
} Run;

static Run run;
static bool is_chosen[MAX_CALLS];
static int problems;

static void report(const char *problem, const char *detail) {
  printf("%s, failing call %ld (%s) %s: %s%s\n", run.step, run.first, run.failed ? run.failed : "none",
         run.end == LONG_MAX ? "onwards" : "briefly", problem, detail);
  fflush(stdout);
  problems++;
}

static __attribute__((noinline)) bool is_new_path(void) {
  static bool is_known[PATH_BUCKETS];
  static const int own_frames[] = {[LUA_ALLOCATION] = 3, [C_ALLOCATION] = 4, [DRIVER_CALL] = 4};
  void *frames[MAX_FRAMES];
  uint64_t hash = 0;
  for (int i = 0, count = backtrace(frames, MAX_FRAMES), wanted = own_frames[swept] + depth;
       i < count && wanted > 0; i++) {
    uintptr_t offset = (uintptr_t)frames[i] - (uintptr_t)__executable_start;
    if (offset < (uintptr_t)etext - (uintptr_t)__executable_start) {
      hash = (hash + offset) * 0x9e3779b97f4a7c15;
      wanted--;
    }
  }
  bool *known = &is_known[(hash >> 32) % PATH_BUCKETS], is_new = !*known;
  *known = true;
  return is_new;
}

bool should_fail(Occasion occasion, const char *name) {
  if (occasion != swept || !run.is_armed) {
    return false;
  }
  long call = run.calls++;
  if (run.is_survey) {
    CHECK(call < MAX_CALLS);
    is_chosen[call] = depth == 0 || (depth > 0 && is_new_path());
  }
  if (call == run.first) {
    run.failed = name;
  }
  return call >= run.first && call < run.end;
}

// Most allocations are those of Lua's parser, and all are alike to the library. So only its first few count.
static long allocations_to_count = LONG_MAX;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
__typeof__(luaL_loadbufferx) __real_luaL_loadbufferx;
int __wrap_luaL_loadbufferx(lua_State *L, const char *text, size_t size, const char *name, const char *mode) {
  allocations_to_count = PARSERS_ALLOCATIONS;
  int status = __real_luaL_loadbufferx(L, text, size, name, mode);
  allocations_to_count = LONG_MAX;
  return status;
}
// NOLINTEND(bugprone-reserved-identifier)

static void *allocate(void *unused, void *block, size_t old_size, size_t size) {
  (void)unused;
  if (size == 0) {
    free(block);
    return NULL;
  }
  bool fails = (!block || size > old_size) && allocations_to_count-- > 0 &&
               should_fail(LUA_ALLOCATION, "Lua's allocator");
  return fails ? NULL : reallocarray(block, 1, size); // realloc would count as the library's
}

// For the script

static bool blames_failure(const char *message) {
  return strcasestr(message, "memory") ||
         (strcmp(run.step, "loading") == 0 && strstr(message, "no device")) ||
         (swept == LUA_ALLOCATION && strstr(message, "stack overflow")) || // luaL_checkstack's words for it
         (swept == DRIVER_CALL && strstr(message, "failed"));
}

// (f, ...): calls f with failures switched on. If it raises, it must blame the failure, and then succeed.
static int try(lua_State *L) {
  int count = lua_gettop(L);
  luaL_checkstack(L, count, NULL);
  for (int i = 1; i <= count; i++) {
    lua_pushvalue(L, i);
  }
  run.is_armed = run.errors == 0;
  int status = lua_pcall(L, count - 1, LUA_MULTRET, 0);
  run.is_armed = false;
  if (status == LUA_OK) {
    return lua_gettop(L) - count;
  }
  const char *message = luaL_tolstring(L, -1, NULL);
  if (!run.failed || run.errors++ > 0) {
    return luaL_error(L, "a later call failed: %s", message);
  }
  if (!blames_failure(message)) {
    report("a misleading error: ", message);
  }
  lua_settop(L, count);
  lua_call(L, count - 1, LUA_MULTRET);
  return lua_gettop(L);
}

static int results_of(lua_State *L, int status, int count) {
  return status == LUA_OK ? count : lua_error(L);
}

static int push_array(lua_State *L) {
  return results_of(L, luagpu_push_array(L, LUAGPU_I64, 1, &(int64_t){LENGTH}, (int64_t[]){1, 2, 3, 4, 5}),
                    1);
}

static int read_last(lua_State *L) {
  int64_t elements[LENGTH];
  results_of(L, luagpu_read(L, 1, LUAGPU_I64, LENGTH, elements), 0);
  lua_pushinteger(L, elements[LENGTH - 1]);
  return 1;
}

static int sync_all(lua_State *L) {
  return results_of(L, luagpu_sync(L), 0);
}

static void end_loan(void *loan) {
  luagpu_end_loan(loan);
}

// Lends an array, and wraps that memory as if it were the host's.
static int lend_and_wrap(lua_State *L) {
  luagpu_info info;
  luagpu_loan *loan;
  results_of(L, luagpu_describe(L, 1, &info), 0);
  int status;
  if (info.backend == LUAGPU_CUDA) {
    void *pointer;
    results_of(L, luagpu_get_cuda(L, &(struct CUctx_st *){NULL}, &(struct CUstream_st *){NULL}), 0);
    results_of(L, luagpu_lend_cuda(L, 1, 0, &pointer, &loan), 0);
    status = luagpu_wrap_cuda(L, pointer, info.dtype, info.rank, info.shape, 0, end_loan, loan);
  } else {
    struct _cl_mem *memory;
    size_t offset;
    results_of(L, luagpu_get_opencl(L, &(struct _cl_context *){NULL}, &(struct _cl_command_queue *){NULL}),
               0);
    results_of(L, luagpu_lend_opencl(L, 1, 0, &memory, &offset, &loan), 0);
    status = luagpu_wrap_opencl(L, memory, offset, info.dtype, info.rank, info.shape, 0, end_loan, loan);
  }
  if (status != LUA_OK) {
    luagpu_end_loan(loan);
  }
  return results_of(L, status, 1);
}

// Runs

// Returns how many calls could have failed.
static long run_step(const char *step, long first, long end) {
  static const luaL_Reg functions[] = {{"try", try},
                                       {"open", luaopen_gpu},
                                       {"open_image", luaopen_gpu_image},
                                       {"push_array", push_array},
                                       {"sync", sync_all},
                                       {"read_last", read_last},
                                       {"lend_and_wrap", lend_and_wrap},
                                       {NULL, NULL}};
  run = (Run){.step = step, .first = first, .end = end, .is_survey = first == SURVEY};
  failed_waits_finish = end == LONG_MAX;
  long allocations = live_allocations(), objects = live_driver_objects();
  lua_State *L = lua_newstate(allocate, NULL);
  luaL_openlibs(L);
  RUN(L, "return require('spec.reliability.scenario').run");
  lua_pushstring(L, step);
  luaL_newlib(L, functions);
  if (lua_pcall(L, 2, 0, 0) != LUA_OK) {
    report("", lua_tostring(L, -1));
  }
  run.is_armed = run.errors == 0 || end == LONG_MAX;
  lua_close(L);
  run.is_armed = false;
  if (first != REHEARSAL && strcmp(step, "loading") != 0 && live_allocations() != allocations) {
    report("host memory has leaked", "");
  }
  if (live_driver_objects() != objects) {
    report("an object of the driver's has leaked", "");
  }
  return run.calls;
}

// Lua asks again, after a collection.
static long briefly(void) {
  return swept == LUA_ALLOCATION ? 2 : 1;
}

static long sweep(const char *step) {
  run_step(step, REHEARSAL, REHEARSAL); // loads the driver, and fills the disk cache
  long calls = run_step(step, SURVEY, SURVEY), trials = 0;
  long stride = calls / EXTRA_TRIALS + 1;
  for (long call = 0; call < calls; call++) {
    if (is_chosen[call] || call % stride == stride / 2) {
      bool lasts = trials++ % 2;
      run_step(step, call, lasts ? LONG_MAX : call + briefly());
      if (depth == 0) {
        run_step(step, call, lasts ? call + briefly() : LONG_MAX);
      }
    }
  }
  printf("%s: failed %ld of %ld calls\n", step, trials, calls);
  fflush(stdout);
  return trials;
}

// A driver is loaded once, so each trial is a child of a process that has loaded none.
static long sweep_loading(void) {
  enum { PASSED, FAILED, HAS_RUN_OUT };
  long trials = 0;
  for (long call = 0;; call += depth == 0 ? 1 : LOADING_STRIDE) {
    pid_t child = fork();
    if (child == 0) {
      run_step("loading", call, trials % 2 ? LONG_MAX : call + briefly());
      exit(problems > 0 ? FAILED : run.failed ? PASSED : HAS_RUN_OUT);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) != PASSED) {
      problems += WEXITSTATUS(status) == FAILED;
      printf("loading: failed %ld of about %ld calls\n", trials, call);
      return trials;
    }
    trials++;
  }
}

int main(int count, char **arguments) {
  CHECK(count >= 4);
  swept = strcmp(arguments[1], "lua") == 0 ? LUA_ALLOCATION
          : strcmp(arguments[1], "c") == 0 ? C_ALLOCATION
                                           : DRIVER_CALL;
  depth = (int)strtol(arguments[2], NULL, 10);
  reuses_context = true;
  long trials = 0;
  for (int i = 3; i < count; i++) {
    trials += strcmp(arguments[i], "loading") == 0 ? sweep_loading() : sweep(arguments[i]);
  }
  return problems > 0 || trials == 0;
}
