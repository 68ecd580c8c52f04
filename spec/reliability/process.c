// Checks what the library does to the process that it lives in: process CASE.
#include "work.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXITS_AT_ONCE = 4, PATIENCE_SECONDS = 120, SIGNAL_STACK_BYTES = 32 << 10 };

static void start_child(void (*run)(lua_State *L), lua_State *L) {
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    alarm(PATIENCE_SECONDS);
    run(L);
    exit(EXIT_SUCCESS);
  }
}

static void await_child(void) {
  int status;
  CHECK(wait(&status) > 0);
  CHECK(!WIFSIGNALED(status));
  CHECK(WEXITSTATUS(status) == EXIT_SUCCESS);
}

static void in_child(void (*run)(lua_State *L), lua_State *L) {
  start_child(run, L);
  await_child();
}

// Exits

static void exit_at_once(lua_State *L) {
  RUN(L, "work.leave_pending() os.exit(true, closes)");
}

static void check_exits(void) {
  lua_State *L = new_worker();
  // The first has the programs to build.
  in_child(exit_at_once, L);
  for (int i = 0; i < REPEATS + EXITS_AT_ONCE; i++) {
    if (i >= EXITS_AT_ONCE) {
      await_child();
    }
    if (i < REPEATS) {
      lua_pushboolean(L, i % 4 == 0);
      lua_setglobal(L, "closes");
      start_child(exit_at_once, L);
    }
  }
  lua_close(L);
}

// Forks

static void use_normally(lua_State *L) {
  RUN(L, "work.check(1)");
  lua_close(L);
}

static void only_exit(lua_State *L) {
  (void)L;
}

static void use_inherited(lua_State *L) {
  RUN(L, "work.expect_refusals()");
  CHECK(luagpu_sync(L) == LUA_ERRRUN && strstr(lua_tostring(L, -1), "forked"));
  lua_close(L);
}

static void use_new(lua_State *inherited) {
  (void)inherited;
  lua_State *L = new_worker();
  RUN(L, "work.expect_refusals()");
  lua_close(L);
}

static void check_forks(void) {
  lua_State *L = new_worker();
  in_child(use_normally, L);
  void (*const children[])(lua_State *) = {only_exit, lua_close, use_inherited, use_new};
  for (size_t i = 0; i < sizeof children / sizeof *children; i++) {
    RUN(L, "work.leave_pending()");
    in_child(children[i], L);
    RUN(L, "assert(work.left[6][1] == 41)");
  }
  use_normally(L);
}

// Signals

typedef struct {
  struct sigaction actions[NSIG];
  sigset_t mask;
  stack_t stack;
} Signals;

static void on_signal(int number) {
  (void)number;
}

static void on_signal_in_detail(int number, siginfo_t *details, void *context) {
  (void)number, (void)details, (void)context;
}

static Signals read_signals(void) {
  Signals signals = {0};
  for (int number = 1; number < NSIG; number++) {
    sigaction(number, NULL, &signals.actions[number]);
  }
  CHECK(pthread_sigmask(SIG_SETMASK, NULL, &signals.mask) == 0 && sigaltstack(NULL, &signals.stack) == 0);
  return signals;
}

static void expect_signals(const Signals *before) {
  const int flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER | SA_RESETHAND;
  Signals now = read_signals();
  for (int number = 1; number < NSIG; number++) {
    const struct sigaction *action = &now.actions[number], *earlier = &before->actions[number];
    check_at(action->sa_handler == earlier->sa_handler && !((action->sa_flags ^ earlier->sa_flags) & flags),
             strsignal(number), __FILE__, __LINE__);
    CHECK(sigismember(&now.mask, number) == sigismember(&before->mask, number));
  }
  CHECK(now.stack.ss_sp == before->stack.ss_sp && now.stack.ss_size == before->stack.ss_size);
}

static atomic_bool is_working = true;

// As a host's other thread might, while the library has a compiler at work.
static void *change_a_handler(void *unused) {
  void (*handler)(int) = SIG_DFL;
  while (is_working) {
    void (*next)(int) = handler == on_signal ? SIG_IGN : on_signal;
    CHECK(signal(SIGWINCH, next) == handler);
    handler = next;
    usleep(1000);
  }
  CHECK(signal(SIGWINCH, SIG_DFL) == handler);
  return unused;
}

static void check_signals(void) {
  static char stack[SIGNAL_STACK_BYTES];
  stack_t first_stack;
  CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &first_stack) == 0);
  const int caught[] = {SIGINT, SIGUSR1, SIGFPE};
  const struct sigaction action = {.sa_sigaction = on_signal_in_detail, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < sizeof caught / sizeof *caught; i++) {
    CHECK(sigaction(caught[i], &action, NULL) == 0);
  }
  CHECK(signal(SIGWINCH, SIG_DFL) != SIG_ERR);
  CHECK(signal(SIGHUP, SIG_IGN) != SIG_ERR);
  Signals before = read_signals();
  pthread_t other;
  CHECK(pthread_create(&other, NULL, change_a_handler, NULL) == 0);
  lua_State *L = new_worker();
  RUN(L, "assert(gpu.generate(9, function(i) return i * 3 end)[2] == 6 and gpu.stats().disk_hits == 0)");
  is_working = false;
  CHECK(pthread_join(other, NULL) == 0);
  expect_signals(&before);
  lua_close(L);
  expect_signals(&before);
  CHECK(sigaltstack(&first_stack, NULL) == 0);
}

// CUDA's current context

static void *find_cuda(const char *name) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  CHECK(library);
  return dlsym(library, name);
}

#define CUDA(name, types, ...) CHECK(((int(*) types)find_cuda(name))(__VA_ARGS__) == 0)

static void expect_context(void *expected) {
  void *current = &current;
  CUDA("cuCtxGetCurrent", (void **), &current);
  CHECK(current == expected);
}

static void use_beside(void *context) {
  lua_State *L = new_worker();
  const char *const scripts[] = {"gpu.range(9):eval()", "work.leave_pending()", "pcall(gpu.sync)",
                                 "work.left = nil collectgarbage()"};
  for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
    RUN(L, scripts[i]);
    expect_context(context);
  }
  lua_close(L);
  expect_context(context);
}

static void check_context(void) {
  void *context = NULL;
  CUDA("cuInit", (unsigned), 0);
  use_beside(NULL);
  CUDA("cuCtxCreate_v2", (void **, unsigned, int), &context, 0, 0);
  use_beside(context);
  CUDA("cuCtxPopCurrent_v2", (void **), &context);
  expect_context(NULL);
}

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    void (*check)(void);
  } cases[] = {
      {"exits", check_exits}, {"forks", check_forks}, {"signals", check_signals}, {"context", check_context}};
  CHECK(count == 2);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(cases[i].name, arguments[1]) == 0) {
      cases[i].check();
      puts("passed");
    }
  }
  return 0;
}
