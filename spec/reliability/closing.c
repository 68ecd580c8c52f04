// Closes a hundred states that have work pending, and checks that nothing is left of them.
#include "injection.h"
#include "work.h"

#include <glob.h>
#include <malloc.h>

// The drivers keep a little for themselves.
enum { WARM_UP = 4, DRIVERS_BYTES_EACH = 4 << 10 };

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

static void open_and_close(int times) {
  for (int i = 0; i < times; i++) {
    lua_State *L = new_worker();
    RUN(L, "work.leave_pending()");
    lua_close(L);
    CHECK(live_allocations() == 0);
    CHECK(live_driver_objects() == 0);
  }
}

int main(void) {
  open_and_close(WARM_UP);
  size_t files = count_files("/proc/self/fd/*"), threads = count_files("/proc/self/task/*");
  size_t bytes = heap_bytes();
  open_and_close(REPEATS);
  printf("the heap went from %zu to %zu bytes\n", bytes, heap_bytes());
  CHECK(count_files("/proc/self/fd/*") <= files);
  CHECK(count_files("/proc/self/task/*") <= threads + 1); // one that has been joined may still be listed
  CHECK(heap_bytes() <= bytes + (size_t)REPEATS * DRIVERS_BYTES_EACH);
  return 0;
}
