// Closes a hundred states that have work pending, and checks that nothing is left of them.
#include "injection.h"
#include "work.h"

#include <glob.h>
#include <malloc.h>

// The drivers keep a little for themselves.
enum { WARM_UP = 4, LAST_FEW = REPEATS / 4, DRIVERS_BYTES_EACH = 4 << 10 };

bool should_fail(Occasion occasion, const char *name) {
  (void)occasion, (void)name;
  return false;
}

static size_t count_files(const char *pattern) {
  glob_t files;
  CHECK(glob(pattern, GLOB_NOSORT, NULL, &files) == 0);
  size_t count = files.gl_pathc;
  globfree(&files);
  return count;
}

static size_t heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// Returns the least that the heap was after a close, since PoCL's own threads may free a buffer a moment
// later.
static size_t open_and_close(int times) {
  size_t least = SIZE_MAX;
  for (int i = 0; i < times; i++) {
    lua_State *L = new_worker();
    RUN(L, "work.leave_pending()");
    lua_close(L);
    CHECK(live_allocations() == 0);
    CHECK(live_driver_objects() == 0);
    size_t bytes = heap_bytes();
    least = bytes < least ? bytes : least;
  }
  return least;
}

int main(void) {
  open_and_close(1); // builds the programs
  size_t before = open_and_close(WARM_UP);
  size_t files = count_files("/proc/self/fd/*"), threads = count_files("/proc/self/task/*");
  open_and_close(REPEATS - LAST_FEW);
  size_t after = open_and_close(LAST_FEW);
  printf("the heap went from %zu to %zu bytes\n", before, after);
  CHECK(count_files("/proc/self/fd/*") <= files);
  CHECK(count_files("/proc/self/task/*") <= threads + 1); // one that has been joined may still be listed
  CHECK(after <= before + (size_t)(REPEATS - LAST_FEW) * DRIVERS_BYTES_EACH);
  return 0;
}
