// A particle simulation that owns its OpenCL buffers, and takes its update rule from a Lua script. The script
// is read again at every frame, and one that does not work leaves the old rule in force.
//
//     particles SCRIPT [FRAMES] [--step]
//
// With --step it waits for a line of input before each frame. sandbox.c has all the calls of luagpu.h.
#include "sandbox.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

static bool await_frame(bool steps) {
  if (!steps) {
    thrd_sleep(&(struct timespec){.tv_nsec = 1000000000 / FRAMES_A_SECOND}, NULL);
    return true;
  }
  char line[256];
  return fgets(line, sizeof line, stdin) != NULL;
}

int main(int count, char **arguments) {
  bool steps = strcmp(arguments[count - 1], "--step") == 0;
  count -= steps;
  char *rest = "";
  long frames = count == 3 ? strtol(arguments[2], &rest, 10) : LONG_MAX;
  require((count == 2 || count == 3) && frames >= 0 && !*rest, "usage: particles SCRIPT [FRAMES] [--step]");

  static Script script;
  script.path = arguments[1];
  Box box;
  box_open(&box);
  lua_State *L = sandbox_open(&box);
  if (isatty(STDOUT_FILENO)) {
    fputs("\033[2J", stdout);
  }
  for (long frame = 1; frame <= frames && await_frame(steps); frame++) {
    sandbox_run_frame(L, &script);
    box_show(&box, frame);
  }
  lua_close(L);
  box_close(&box);
  return 0;
}
