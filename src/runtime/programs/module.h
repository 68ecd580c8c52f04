// What a hand-written Program has in place of one kernel.
#ifndef LUAGPU_RUNTIME_MODULE_H
#define LUAGPU_RUNTIME_MODULE_H

#include "runtime/programs/disk_cache.h"
#include "runtime/programs/hand_written.h"

typedef struct Module Module;

// From disk, else built and saved. Without a `key` it is only built.
Status module_new(Device *device, const CacheKey *key, const char *text, Module **module);
// The device is idle.
void module_free(Module *module);
const char *module_signatures(const Module *module);
Status module_find_entry(Module *module, const char *symbol, Entry **entry, EntryLimits *limits);

#endif
