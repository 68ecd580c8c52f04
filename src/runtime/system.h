// What the runtime asks of the operating system.
#ifndef LUAGPU_SYSTEM_H
#define LUAGPU_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// NULL if the variable is unset or empty.
const char *system_variable(const char *name);
// How many this thread may run on.
int system_processor_count(void);
// Bytes of physical memory.
uint64_t system_memory(void);
// The thread takes no signals: those are the host's.
bool system_start_thread(pthread_t *thread, void *(*run)(void *data), void *data);
// Runs `background` on another thread while this one runs `foreground`, and waits for both.
void system_run_together(void (*background)(void), void (*foreground)(void));

// Libraries, which stay loaded

// NULL on failure, which library_error then explains.
void *library_open(const char *name);
const char *library_error(void);
// Opens the first library that matches a shell pattern, and copies its path to `path`.
void *library_open_matching(const char *pattern, char *path, size_t capacity);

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

// Folders

typedef struct {
  int descriptor;
} Folder;

typedef struct {
  const char *name;
  uint64_t size;
  double age; // seconds since it was last written or read with folder_read
} FolderEntry;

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
// 0 if the system has none to give.
uint32_t system_random(void);

#endif
