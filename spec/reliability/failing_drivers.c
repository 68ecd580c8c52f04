// Stands between the library and whichever real drivers it loads.
#include "../embedding/host.h"
#include "injection.h"

#include <fnmatch.h>
#include <stdatomic.h>

enum { MAX_FUNCTIONS = 128, MAX_PARAMETERS = 12, OPENCL_OUT_OF_RESOURCES = -5, CUDA_OUT_OF_MEMORY = 2 };

// No function of a driver takes a float, so all can be called alike.
typedef intptr_t Word;
#define WORDS(X) X(a), X(b), X(c), X(d), X(e), X(f), X(g), X(h), X(i), X(j), X(k), X(l)
#define PARAMETER(name) Word name
#define ARGUMENT(name) name
typedef Word Call(WORDS(PARAMETER));

typedef enum { PLAIN, MAKES, RELEASES, WAITS, MAKES_KERNELS, NEVER_FAILS } Effect;

// Parameters count from 1, and 0 is none.
typedef struct {
  const char *pattern;
  Effect effect;
  int code;  // takes the status of a function that returns an object
  int event; // may take a new event
} Rule;

static const Rule rules[] = {
    {"clCreateContext", MAKES, 6, 0},
    {"clCreateCommandQueue", MAKES, 4, 0},
    {"clCreate*Buffer", MAKES, 5, 0},
    {"clCreateProgramWithSource", MAKES, 5, 0},
    {"clCreateProgramWithBinary", MAKES, 7, 0},
    {"clCreateKernel", MAKES, 3, 0},
    {"clCreateKernelsInProgram", MAKES_KERNELS, 0, 0},
    {"clRetain*", MAKES, 0, 0},
    {"clRelease*", RELEASES, 0, 0},
    {"clEnqueueMapBuffer", PLAIN, 10, 9},
    {"clEnqueueUnmapMemObject", WAITS, 0, 6},
    {"clEnqueue*WithWaitList", PLAIN, 0, 4},
    {"clEnqueue*", PLAIN, 0, 9},
    {"clFinish", WAITS, 0, 0},
    {"clWaitForEvents", WAITS, 0, 0},
    {"cl[A-Z]*", PLAIN, 0, 0},
    {"*GetError*", NEVER_FAILS, 0, 0},
    {"cuCtx[GSP]*Current*", NEVER_FAILS, 0, 0}, // without them nothing can be released
    {"cu[A-Z]*Create", MAKES, 0, 0},
    {"cuMemAlloc*", MAKES, 0, 0},
    {"cuModuleLoadData", MAKES, 0, 0},
    {"nvrtcCreateProgram", MAKES, 0, 0},
    {"cu[A-Z]*Destroy*", RELEASES, 0, 0},
    {"cuMemFree*", RELEASES, 0, 0},
    {"cuModuleUnload", RELEASES, 0, 0},
    {"nvrtcDestroyProgram", RELEASES, 0, 0},
    {"cu[A-Z]*Synchronize", WAITS, 0, 0},
    {"cu[A-Z]*", PLAIN, 0, 0},
    {"nvrtc*", PLAIN, 0, 0},
};

typedef struct {
  const char *name;
  const Rule *rule;
  Call *real;
} Function;

static Function functions[MAX_FUNCTIONS];
static atomic_int function_count;
static atomic_long live;
bool failed_waits_finish, reuses_context;

long live_driver_objects(void) {
  return live;
}

static void *pointer_at(const Word *words, int parameter) {
  return parameter ? (void *)words[parameter - 1] : NULL; // NOLINT(performance-no-int-to-ptr)
}

static Word forward(const Function *function, const Word *w) {
  return function->real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
}

// Another reference to the first context that was made.
static Word first_context(const Function *create, const Word *words) {
  static Word context;
  context = context ? context : forward(create, words);
  const Function *retain = functions;
  while (strcmp(retain->name, "clRetainContext") != 0) {
    retain++;
  }
  *(int *)pointer_at(words, create->rule->code) = (int)forward(retain, (Word[MAX_PARAMETERS]){context});
  return context;
}

static Word call_real(const Function *function, const Word *w) {
  const Rule *rule = function->rule;
  bool is_reused = reuses_context && strcmp(function->name, "clCreateContext") == 0;
  Word result = is_reused ? first_context(function, w) : forward(function, w);
  if (rule->code ? result != 0 : (int)result == 0) {
    live += (rule->effect == MAKES) - (rule->effect == RELEASES) + (pointer_at(w, rule->event) != NULL);
    const unsigned *made = pointer_at(w, 4);
    if (rule->effect == MAKES_KERNELS && pointer_at(w, 3)) {
      live += made ? *made : (unsigned)w[1];
    }
  }
  return result;
}

static Word intercept(const Function *function, const Word *words) {
  const Rule *rule = function->rule;
  if (!should_fail(DRIVER_CALL, function->name)) {
    return call_real(function, words);
  }
  if (rule->effect == RELEASES || (rule->effect == WAITS && failed_waits_finish)) {
    call_real(function, words);
  }
  int status = function->name[1] == 'l' ? OPENCL_OUT_OF_RESOURCES : CUDA_OUT_OF_MEMORY;
  int *code = pointer_at(words, rule->code);
  if (code) {
    *code = status;
  }
  return rule->code ? 0 : status;
}

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
  EIGHT(X, n##0)         \
  EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_OCTAL_INDEX(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01)
#define DEFINE_STUB(index)                                                        \
  static Word stub_##index(WORDS(PARAMETER)) {                                    \
    return intercept(&functions[index], (Word[MAX_PARAMETERS]){WORDS(ARGUMENT)}); \
  }
#define LIST_STUB(index) stub_##index,
EACH_OCTAL_INDEX(DEFINE_STUB)
static Call *const stubs[MAX_FUNCTIONS] = {EACH_OCTAL_INDEX(LIST_STUB)};

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
Call *__real_dlsym(void *library, const char *name);
Call *__wrap_dlsym(void *library, const char *name) {
  Call *real = __real_dlsym(library, name);
  const Rule *rule = rules, *end = rules + sizeof rules / sizeof *rules;
  while (rule < end && fnmatch(rule->pattern, name, 0) != 0) {
    rule++;
  }
  if (!real || rule == end || rule->effect == NEVER_FAILS) {
    return real;
  }
  for (int index = 0; index < function_count; index++) {
    if (functions[index].real == real) {
      return stubs[index];
    }
  }
  int index = function_count++;
  CHECK(index < MAX_FUNCTIONS);
  functions[index] = (Function){name, rule, real};
  return stubs[index];
}
// NOLINTEND(bugprone-reserved-identifier)
