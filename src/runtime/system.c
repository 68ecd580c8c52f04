#include "runtime/system.h"

#include "runtime/runtime.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

_Static_assert(PATH_BYTES >= PATH_MAX, "realpath fills PATH_MAX bytes");

static double seconds_of(struct timespec time) {
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return seconds_of(now);
}

double runtime_clock(void) {
  return read_clock(CLOCK_MONOTONIC);
}

void runtime_advise_huge(void *memory, size_t bytes) {
  size_t into_page = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
  madvise((char *)memory - into_page, bytes + into_page, MADV_HUGEPAGE);
}

const char *system_variable(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

uint32_t system_random(void) {
  uint32_t number;
  return getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number ? number : 0;
}

int system_processor_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

uint64_t system_memory(void) {
  return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

// Strings

bool string_contains_any_case(const char *text, const char *part) {
  return strcasestr(text, part) != NULL;
}

char *string_copy(const char *text) {
  return strdup(text);
}

char *string_copy_prefix(const char *text, size_t length) {
  return strndup(text, length);
}

char *string_format(const char *format, va_list arguments) {
  char *text;
  return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

FILE *string_open_stream(char **text, size_t *length) {
  return open_memstream(text, length);
}

// Threads

void lock_acquire(Lock *lock) {
  pthread_mutex_lock(lock);
}

void lock_release(Lock *lock) {
  pthread_mutex_unlock(lock);
}

void condition_wait(Condition *condition, Lock *lock) {
  pthread_cond_wait(condition, lock);
}

void condition_signal(Condition *condition) {
  pthread_cond_signal(condition);
}

void once_run(Once *once, void (*run)(void)) {
  pthread_once(once, run);
}

bool thread_start(Thread *thread, void *(*run)(void *data), void *data) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = pthread_create(thread, NULL, run, data) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

void thread_join(Thread thread) {
  pthread_join(thread, NULL);
}

void thread_yield(void) {
  sched_yield();
}

void system_lock_output(FILE *stream) {
  flockfile(stream);
}

void system_unlock_output(FILE *stream) {
  funlockfile(stream);
}

static void *run_task(void *task) {
  (*(void (**)(void))task)();
  return NULL;
}

void system_run_together(void (*background)(void), void (*foreground)(void)) {
  Thread thread;
  bool started = thread_start(&thread, run_task, &background);
  foreground();
  if (started) {
    thread_join(thread);
  } else {
    background();
  }
}

// Libraries

void *library_open(const char *name) {
  return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

const char *library_error(void) {
  const char *error = dlerror();
  return error ? error : "no reason given";
}

static void *open_first_match(const char *pattern, char path[PATH_BYTES]) {
  void *library = NULL;
  glob_t matches = {0};
  if (glob(pattern, GLOB_BRACE, NULL, &matches) == 0) {
    for (size_t i = 0; i < matches.gl_pathc && !library; i++) {
      snprintf(path, PATH_BYTES, "%s", matches.gl_pathv[i]);
      library = library_open(path);
    }
  }
  globfree(&matches);
  return library;
}

#define PIP_FOLDERS "/lib/python3*/{site,dist}-packages/nvidia/{cu[0-9]*,cuda_nvrtc,cublas,cufft}/lib"

// Where installers put the toolkit, outside the loader's path: a pattern, under a variable's value if one is
// named.
static const struct {
  const char *variable, *pattern;
} toolkits[] = {
    {"CUDA_HOME", "/lib{64,}"},
    {"CUDA_PATH", "/lib{64,}"},
    {"CONDA_PREFIX", "{/lib,/targets/*/lib," PIP_FOLDERS "}"},
    {"VIRTUAL_ENV", PIP_FOLDERS},
    {NULL, "{/usr/local/cuda,/usr/local/cuda-*,/opt/cuda}/lib64"},
    {"HOME", "/.local" PIP_FOLDERS},
    {NULL, "/usr/local" PIP_FOLDERS},
};

void *library_open_in_toolkit(const char *name, char path[PATH_BYTES]) {
  snprintf(path, PATH_BYTES, "%s", name);
  void *library = library_open(name);
  for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits && !library; i++) {
    const char *root = toolkits[i].variable ? system_variable(toolkits[i].variable) : "";
    if (root) {
      char pattern[PATH_BYTES];
      snprintf(pattern, sizeof pattern, "%s%s/%s", root, toolkits[i].pattern, name);
      library = open_first_match(pattern, path);
    }
  }
  return library;
}

bool library_folder(void *library, const char *symbol, char path[PATH_BYTES]) {
  Dl_info info;
  if (!dladdr(dlsym(library, symbol), &info) || !realpath(info.dli_fname, path)) {
    return false;
  }
  *strrchr(path, '/') = '\0';
  return true;
}

const char *library_bind(void *library, const LibrarySymbol *symbols, void *table) {
  for (; symbols->name; symbols++) {
    void *address = dlsym(library, symbols->name);
    if (!address) {
      return symbols->name;
    }
    memcpy((char *)table + symbols->offset, &address, sizeof address);
  }
  return NULL;
}

// The process

static bool forked;

static void note_fork(void) {
  forked = true;
}

void system_watch_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

bool system_is_forked(void) {
  return forked;
}

enum { STANDARD_SIGNALS = 32 };
static pthread_mutex_t handlers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction host_handlers[STANDARD_SIGNALS];
static stack_t host_stack;

void system_save_signal_handlers(void) {
  pthread_mutex_lock(&handlers_lock);
  for (int number = 1; number < STANDARD_SIGNALS; number++) {
    sigaction(number, NULL, &host_handlers[number]);
  }
  sigaltstack(NULL, &host_stack);
}

// The program or library that holds the handler.
static const struct link_map *owner_of(void (*handler)(int)) {
  void *address, *owner = NULL;
  memcpy(&address, &handler, sizeof address);
  return dladdr1(address, &(Dl_info){0}, &owner, RTLD_DL_LINKMAP) ? owner : NULL;
}

// Another thread of the host's may have made the change. A driver's handler is in a library that has none of
// the host's.
static bool is_drivers(void (*handler)(int)) {
  const struct link_map *owner = owner_of(handler);
  bool is_foreign = owner && *owner->l_name;
  for (int number = 1; is_foreign && number < STANDARD_SIGNALS; number++) {
    is_foreign = owner_of(host_handlers[number].sa_handler) != owner;
  }
  return is_foreign;
}

static bool is_disturbed(const struct sigaction *now, const struct sigaction *before) {
  const unsigned flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER | SA_RESETHAND;
  return now->sa_handler == before->sa_handler ? ((unsigned)(now->sa_flags ^ before->sa_flags) & flags) != 0
                                               : is_drivers(now->sa_handler);
}

void system_restore_signal_handlers(void) {
  for (int number = 1; number < STANDARD_SIGNALS; number++) {
    // Setting an unchanged action is not idle: it can discard a pending signal.
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 && is_disturbed(&now, &host_handlers[number])) {
      sigaction(number, &host_handlers[number], NULL);
    }
  }
  sigaltstack(&host_stack, NULL);
  pthread_mutex_unlock(&handlers_lock);
}

// Files

enum { MAX_LINKS = 40 };

static const char *last_failure(void) {
  return strerror(errno);
}

static const char *adopt(File *file, int descriptor) {
  file->descriptor = descriptor;
  file->is_open = descriptor >= 0;
  return file->is_open ? NULL : last_failure();
}

const char *file_open(File *file, const char *path) {
  struct stat status;
  if (adopt(file, open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) ||
      fstat(file->descriptor, &status) != 0) {
    return last_failure();
  }
  file->size = (uint64_t)status.st_size;
  return S_ISREG(status.st_mode)   ? NULL
         : S_ISDIR(status.st_mode) ? strerror(EISDIR)
                                   : "it is a pipe or a device, not a regular file";
}

const char *file_read(const File *file, uint64_t offset, void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pread(file->descriptor, (char *)data + done, size - done, (off_t)(offset + done));
    if (count > 0) {
      done += (size_t)count;
    } else if (count == 0 || errno != EINTR) {
      return count == 0 ? "the file is cut short" : last_failure();
    }
  }
  return NULL;
}

// Another name in the folder that holds `path`, to be freed.
static char *path_beside(const char *path, const char *name) {
  const char *slash = strrchr(path, '/');
  int kept = slash && *name != '/' ? (int)(slash + 1 - path) : 0;
  char *joined;
  return asprintf(&joined, "%.*s%s", kept, path, name) < 0 ? NULL : joined;
}

// Sets `*target` to where the links at `path` lead, whether or not anything is there; or to NULL if they lead
// to an open descriptor, as /dev/stdout does. False when memory runs out.
static bool follow_links(const char *path, char **target) {
  struct stat link, descriptors;
  *target = strdup(path);
  for (int i = 0; i < MAX_LINKS && *target && lstat(*target, &link) == 0 && S_ISLNK(link.st_mode); i++) {
    char *from = *target, to[PATH_MAX] = "";
    bool is_descriptor = stat("/proc/self/fd", &descriptors) == 0 && descriptors.st_dev == link.st_dev;
    *target = is_descriptor || readlink(from, to, sizeof to - 1) < 0 ? NULL : path_beside(from, to);
    free(from);
    if (is_descriptor) {
      return true;
    }
  }
  return *target != NULL;
}

// Where the file system allows it, a draft has no name until it is whole, so that a kill leaves nothing.
static const char *open_draft(File *file, mode_t mode) {
  char name[32];
  snprintf(name, sizeof name, ".luagpu-%08x%08x", (unsigned)getpid(), (unsigned)system_random());
  char *folder = path_beside(file->target, ".");
  file->temporary = folder ? path_beside(file->target, name) : NULL;
  int descriptor = -1;
  if (file->temporary) {
    descriptor =
        access("/proc/self/fd", X_OK) == 0 ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
    if (descriptor < 0) {
      descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
      file->is_linked = descriptor >= 0;
    }
  }
  const char *failure = adopt(file, descriptor);
  if (failure && file->replaces && errno == EACCES) {
    failure = "its folder is not writable, so it cannot be replaced safely";
  }
  free(folder);
  return failure;
}

const char *file_create(File *file, const char *path) {
  struct stat old;
  file->replaces = stat(path, &old) == 0;
  if (file->replaces ? faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 : errno != ENOENT || !*path) {
    return last_failure();
  }
  if ((!file->replaces || S_ISREG(old.st_mode)) && !follow_links(path, &file->target)) {
    return last_failure();
  }
  if (!file->target) {
    return adopt(file, open(path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC));
  }
  const char *failure = open_draft(file, file->replaces ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (!failure && file->replaces) {
    // Only root can give a file away. Another group must not get the rights of the old one.
    bool has_group = fchown(file->descriptor, old.st_uid, old.st_gid) == 0 ||
                     fchown(file->descriptor, (uid_t)-1, old.st_gid) == 0;
    mode_t group = has_group ? old.st_mode & S_IRWXG : (old.st_mode & S_IRWXO) << 3;
    fchmod(file->descriptor, (old.st_mode & (S_IRWXU | S_IRWXO)) | group);
  }
  return failure;
}

// A write past this limit can end the process with a signal.
static bool is_allowed_size(uint64_t size) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

const char *file_write(File *file, const void *data, size_t size) {
  file->size += size;
  if (file->target && !is_allowed_size(file->size)) {
    return strerror(EFBIG);
  }
  for (size_t done = 0; done < size;) {
    ssize_t count = write(file->descriptor, (const char *)data + done, size - done);
    if (count >= 0) {
      done += (size_t)count;
    } else if (errno != EINTR) {
      return last_failure();
    }
  }
  return NULL;
}

const char *file_commit(File *file) {
  // An old file gives way only to one that would outlast a power cut.
  if (file->target && file->replaces && fsync(file->descriptor) != 0) {
    return last_failure();
  }
  if (file->target && !file->is_linked) {
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", file->descriptor);
    if (linkat(AT_FDCWD, unnamed, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0) {
      return last_failure();
    }
    file->is_linked = true;
  }
  file->is_open = false;
  if (close(file->descriptor) != 0 || (file->target && rename(file->temporary, file->target) != 0)) {
    return last_failure();
  }
  file->is_linked = false;
  return NULL;
}

void file_close(File *file) {
  if (file->is_open) {
    close(file->descriptor);
  }
  if (file->is_linked) {
    unlink(file->temporary);
  }
  free(file->target);
  free(file->temporary);
  *file = (File){0};
}

// Folders

bool folder_for_cache(const char *program, char **path) {
  *path = NULL;
  const char *xdg = system_variable("XDG_CACHE_HOME");
  if (xdg && *xdg == '/') {
    return asprintf(path, "%s/%s", xdg, program) >= 0;
  }
  const char *home = system_variable("HOME");
  return !home || asprintf(path, "%s/.cache/%s", home, program) >= 0;
}

static void make_folders(const char *path) {
  char prefix[PATH_MAX];
  snprintf(prefix, sizeof prefix, "%s/", path);
  for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(prefix, S_IRWXU);
    *slash = '/';
  }
}

static bool is_private(const struct stat *status) {
  return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

const char *folder_open_private(const char *path, Folder *folder) {
  const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  folder->descriptor = open(path, flags);
  if (folder->descriptor < 0 && errno == ENOENT) {
    make_folders(path);
    folder->descriptor = open(path, flags);
  }
  if (folder->descriptor < 0) {
    return "it cannot be opened or created";
  }
  struct stat status;
  if (fstat(folder->descriptor, &status) != 0 || !is_private(&status)) {
    folder_close(*folder);
    return "other users can write to it: name a folder of your own in LUAGPU_CACHE, or `chmod 700` this one";
  }
  return NULL;
}

void folder_close(Folder folder) {
  close(folder.descriptor);
}

void *folder_read(Folder folder, const char *name, uint64_t limit, size_t *size) {
  int file = openat(folder.descriptor, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) {
    return NULL;
  }
  void *data = NULL;
  struct stat status;
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && is_private(&status) &&
      (uint64_t)status.st_size <= limit) {
    *size = (size_t)status.st_size;
    data = malloc(*size);
    if (data && read(file, data, *size) != status.st_size) {
      free(data);
      data = NULL;
    }
    futimens(file, NULL);
  }
  close(file);
  return data;
}

bool folder_publish(Folder folder, const char *temporary, const char *name, const void *data, size_t size) {
  if (!is_allowed_size(size)) {
    return false;
  }
  int file = openat(folder.descriptor, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) {
    return false;
  }
  bool written = write(file, data, size) == (ssize_t)size;
  if (close(file) == 0 && written && renameat(folder.descriptor, temporary, folder.descriptor, name) == 0) {
    return true;
  }
  folder_remove(folder, temporary);
  return false;
}

void folder_remove(Folder folder, const char *name) {
  unlinkat(folder.descriptor, name, 0);
}

void folder_visit(Folder folder, void (*visit)(const FolderEntry *entry, void *data), void *data) {
  struct dirent **names;
  int count = scandirat(folder.descriptor, ".", &names, NULL, NULL);
  if (count < 0) {
    return;
  }
  double now = read_clock(CLOCK_REALTIME);
  for (int i = 0; i < count; i++) {
    const char *name = names[i]->d_name;
    struct stat status;
    if (fstatat(folder.descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode)) {
      visit(&(FolderEntry){name, (uint64_t)status.st_size, now - seconds_of(status.st_mtim)}, data);
    }
    free(names[i]);
  }
  free(names);
}
