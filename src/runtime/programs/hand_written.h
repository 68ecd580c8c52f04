// Programs that users wrote in a device's own language.
#ifndef LUAGPU_HAND_WRITTEN_H
#define LUAGPU_HAND_WRITTEN_H

#include "runtime/runtime.h"

// A kernel of such a program, which lasts as long as the program is held.
typedef struct Entry Entry;

typedef struct {
  unsigned max_threads;         // in a group; some drivers state less than they take
  unsigned required_threads[3]; // zeros unless the kernel states them
  uint64_t shared_bytes;        // that its own variables leave free
  size_t alignment;             // that the device needs of every pointer
} EntryLimits;

// Memory, else `bytes` of `data`, else that many bytes of shared memory.
typedef struct {
  Buffer *buffer;
  const void *data;
  size_t offset, bytes;
  size_t alignment; // a power of two
  bool only_reads;
} EntryArgument;

// As program_acquire, with the vendor's own arithmetic. `text` ends with its only NUL.
Status program_acquire_hand_written(Device *device, const char *text, size_t length, Program **program);
// What the vendor's compiler says of its kernels: see signatures.h.
const char *program_signatures(const Program *program);
Status program_find_entry(Program *program, const char *symbol, Entry **entry, EntryLimits *limits);

// Memory that is not aligned goes through a copy. If that would hide that it overlaps another argument,
// nothing runs, and `*culprit` is its index; else -1.
Status entry_launch(Entry *entry, const Geometry *geometry, const EntryArgument *arguments, int count,
                    int *culprit);

Status buffer_zero(Buffer *buffer);

#endif
