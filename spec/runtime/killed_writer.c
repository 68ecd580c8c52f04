// Preloaded, it kills the process half-way through writing an entry of the cache.
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t write(int file, const void *bytes, size_t size) {
  static const char MAGIC[] = "luagpu1";
  if (size > sizeof MAGIC && memcmp(bytes, MAGIC, sizeof MAGIC) == 0) {
    syscall(SYS_write, file, bytes, size / 2);
    (void)raise(SIGKILL);
  }
  return syscall(SYS_write, file, bytes, size);
}
