// All that the module asks of the operating system, and of the C library beyond C11. This file and system.c
// are for Linux with glibc; a port replaces the two.
#ifndef LUAGPU_SYSTEM_H
#define LUAGPU_SYSTEM_H

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/queue.h> // BSD's LIST_ and TAILQ_ macros

enum { PATH_BYTES = 4096, PATH_LIST_SEPARATOR = ':' };

// NULL if the variable is unset or empty.
const char *system_variable(const char *name);
// How many this thread may run on.
int system_processor_count(void);
// Bytes of physical memory.
uint64_t system_memory(void);
// 0 if the system has none to give.
uint32_t system_random(void);

// Strings

bool string_contains_any_case(const char *text, const char *part);
// The caller frees what these make. Each gives NULL when memory runs out.
char *string_copy(const char *text);
char *string_copy_prefix(const char *text, size_t length);
__attribute__((format(printf, 1, 0))) char *string_format(const char *format, va_list arguments);
// A stream that writes a growing string. `text` and `length` are set when it is flushed or closed.
FILE *string_open_stream(char **text, size_t *length);

// Threads

typedef pthread_t Thread;
typedef pthread_mutex_t Lock;
typedef pthread_cond_t Condition;
typedef pthread_once_t Once;

#define LOCK_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define CONDITION_INITIALIZER PTHREAD_COND_INITIALIZER
#define ONCE_INITIALIZER PTHREAD_ONCE_INIT

void lock_acquire(Lock *lock);
void lock_release(Lock *lock);
void condition_wait(Condition *condition, Lock *lock);
void condition_signal(Condition *condition);
void once_run(Once *once, void (*run)(void));
// The thread takes no signals: those are the host's.
bool thread_start(Thread *thread, void *(*run)(void *data), void *data);
void thread_join(Thread thread);
void thread_yield(void);
// Keeps other threads' writes out of the stream.
void system_lock_output(FILE *stream);
void system_unlock_output(FILE *stream);
// Runs `background` on another thread while this one runs `foreground`, and waits for both.
void system_run_together(void (*background)(void), void (*foreground)(void));

// Libraries, which stay loaded

#define LIBRARY_PATH_VARIABLE "LD_LIBRARY_PATH"
#define OPENCL_LOADER_FILE "libOpenCL.so.1"
#define CLBLAST_FILE "libclblast.so.1"
#define PNG_FILE "libpng16.so.16"
#define CUDA_DRIVER_FILE "libcuda.so.1"
#define NVRTC_UNVERSIONED_FILE "libnvrtc.so"
#define NVRTC_OLDER_FILES "libnvrtc.so.11.1", "libnvrtc.so.11.0", "libnvrtc.so.10.2", "libnvrtc.so.10.1"
// Formats, of a major version and perhaps a minor.
#define NVRTC_FILE "libnvrtc.so.%d"
#define NVRTC_11_FILE "libnvrtc.so.%d.2"
#define NVRTC_BUILTINS_FILE "libnvrtc-builtins.so.%d.%d"
#define CUBLAS_FILE "libcublas.so.%d"
#define CUFFT_FILE "libcufft.so.%d"

// NULL on failure, which library_error then explains.
void *library_open(const char *name);
const char *library_error(void);
// Opens a library of NVIDIA's toolkit from the loader's path, or from where an installer put it, and copies
// the name that served to `path`. NULL if there is none.
void *library_open_in_toolkit(const char *name, char path[PATH_BYTES]);
// Finds the folder that really holds the library, given one of its symbols.
bool library_folder(void *library, const char *symbol, char path[PATH_BYTES]);

typedef struct {
  const char *name;
  size_t offset; // of its pointer in a table of functions
} LibrarySymbol;

// Fills `table` from the symbols, which end with a NULL name. Returns a missing name, or NULL.
const char *library_bind(void *library, const LibrarySymbol *symbols, void *table);

// The process

// Drivers do not survive a fork. Each calls this before it starts.
void system_watch_forks(void);
// Whether this process is a child forked since then. Makes no system call.
bool system_is_forked(void);

// OpenCL compilers install signal handlers of their own. The host's handlers are put back at the end
// of the stretch between these calls, which one thread is in at a time.
void system_save_signal_handlers(void);
void system_restore_signal_handlers(void);

// Files that a script names. Each function gives NULL, or why it failed.

// Starts zeroed, and is closed whether or not it opened.
typedef struct {
  bool is_open;
  int descriptor;
  uint64_t size;   // when it was opened, or written so far
  char *target;    // the path that file_commit gives it; NULL unless it is a draft
  char *temporary; // the draft's path, beside the target
  bool is_linked;  // whether that path exists yet
  bool replaces;   // whether the target does
} File;

// Opens a regular file for reading.
const char *file_open(File *file, const char *path);
// Reads all of `size` bytes.
const char *file_read(const File *file, uint64_t offset, void *data, size_t size);
// Starts a draft, which file_commit puts in place in one step. It follows links, and takes the owner and the
// permissions of the file that it replaces. A device or a pipe is written directly.
const char *file_create(File *file, const char *path);
const char *file_write(File *file, const void *data, size_t size);
const char *file_commit(File *file);
// Discards a draft that was not committed.
void file_close(File *file);

// Folders

typedef struct {
  int descriptor;
} Folder;

typedef struct {
  const char *name;
  uint64_t size;
  double age; // seconds since it was last written or read with folder_read
} FolderEntry;

// Where this user keeps a program's cache: a path to be freed, or NULL if there is no such place. False when
// memory runs out.
bool folder_for_cache(const char *program, char **path);
// Opens a folder that only this user can write, creating it and its parents if need be. Returns NULL,
// or why it cannot be used.
const char *folder_open_private(const char *path, Folder *folder);
void folder_close(Folder folder);
// A regular file's contents, to be freed; NULL if it is unreadable, larger than `limit`, or not private.
void *folder_read(Folder folder, const char *name, uint64_t limit, size_t *size);
// Writes the file `temporary` and renames it, so that `name` is never seen incomplete.
bool folder_publish(Folder folder, const char *temporary, const char *name, const void *data, size_t size);
void folder_remove(Folder folder, const char *name);
// Calls `visit` for each regular file.
void folder_visit(Folder folder, void (*visit)(const FolderEntry *entry, void *data), void *data);

#endif
