// An NVRTC that compiles nothing. It is built with MAJOR, MINOR, and its OLDEST and NEWEST architectures.
// FAKE_NVRTC_RESULT in the environment is the result of each compilation.
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef MAJOR
enum { MAJOR = 13, MINOR = 0, OLDEST = 75, NEWEST = 120 };
#endif

int nvrtcVersion(int *major, int *minor) {
  *major = MAJOR;
  *minor = MINOR;
  return 0;
}

int nvrtcGetNumSupportedArchs(int *count) {
  *count = 2;
  return 0;
}

int nvrtcGetSupportedArchs(int *architectures) {
  architectures[0] = OLDEST;
  architectures[1] = NEWEST;
  return 0;
}

const char *nvrtcGetErrorString(void) {
  return "a fake error";
}

// Prints the architecture. Release 11.8 leaves the locale as this does.
int nvrtcCompileProgram(void *program, int count, const char *const *options) {
  (void)program;
  (void)count;
  puts(options[0]);
  if (MAJOR == 11) {
    (void)setlocale(LC_NUMERIC, "C");
  }
  const char *result = getenv("FAKE_NVRTC_RESULT");
  return result ? (int)strtol(result, NULL, 10) : 0;
}

#define NOTHING(name) \
  int name(void) {    \
    return 0;         \
  }
#define OUTPUT(name)                            \
  NOTHING(name)                                 \
  int name##Size(void *program, size_t *size) { \
    (void)program;                              \
    *size = 1;                                  \
    return 0;                                   \
  }
NOTHING(nvrtcCreateProgram)
NOTHING(nvrtcDestroyProgram)
OUTPUT(nvrtcGetProgramLog)
OUTPUT(nvrtcGetCUBIN)
OUTPUT(nvrtcGetPTX)
