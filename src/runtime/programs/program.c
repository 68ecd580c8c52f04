// Programs are found in memory, else on disk, else built; and launched.
#include "runtime/programs/includes.h"
#include "runtime/programs/module.h"
#include "runtime/queues/command.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

// Unloading waits for the device, so it is done in batches.
enum { MAX_RELEASED = 256, RELEASED_AFTER_EVICTION = 192 };

typedef struct {
  const char *text;
  size_t length;
  bool is_hand_written;
  bool includes_file; // whose changes the key cannot see, so it is built each time
} Source;

struct Program {
  LIST_ENTRY(Program) in_bucket;
  TAILQ_ENTRY(Program) in_released;
  Device *device;
  Kernel *kernel;
  Module *module; // in its place, if the program is hand-written
  CacheKey key;
  int holders;
  bool unsaved; // built here, and not yet launched
};

void programs_init(Programs *programs) {
  *programs = (Programs){0};
  TAILQ_INIT(&programs->released);
}

static void destroy(Program *program) {
  Device *device = program->device;
  if (program->module) {
    module_free(program->module);
  } else if (device_is_usable(device)) {
    device->driver->kernel_free(device->connection, program->kernel);
  }
  LIST_REMOVE(program, in_bucket);
  free(program);
}

void programs_close(Device *device) {
  for (int i = 0; i < PROGRAM_BUCKETS; i++) {
    for (Program *program = LIST_FIRST(&device->programs.buckets[i]), *next; program; program = next) {
      next = LIST_NEXT(program, in_bucket);
      destroy(program);
    }
  }
}

static void unmark_released(Programs *programs, Program *program) {
  TAILQ_REMOVE(&programs->released, program, in_released);
  programs->released_count--;
}

static void evict(Device *device) {
  Programs *programs = &device->programs;
  device_wait_quietly(device);
  Program *next = TAILQ_FIRST(&programs->released);
  while (next && programs->released_count > RELEASED_AFTER_EVICTION) {
    Program *program = next;
    next = TAILQ_NEXT(program, in_released);
    unmark_released(programs, program);
    destroy(program);
  }
}

static CacheKey key_of(const Device *device, Source source) {
  const char *identity = device->description->identity;
  const char *name = device->info.name;
  XXH128_hash_t parts[] = {XXH3_128bits(name, strlen(name)), XXH3_128bits(identity, strlen(identity)),
                           XXH3_128bits_withSeed(source.text, source.length, source.is_hand_written)};
  XXH128_hash_t hash = XXH3_128bits(parts, sizeof parts);
  return (CacheKey){hash.low64, hash.high64};
}

static Status load_or_build(Program *program, Source source) {
  Device *device = program->device;
  if (source.is_hand_written) {
    return module_new(device, source.includes_file ? NULL : &program->key, source.text, &program->module);
  }
  Runtime *runtime = device->runtime;
  size_t size;
  void *binary = disk_cache_load(&runtime->disk_cache, program->key, &size);
  bool loaded =
      binary && device->driver->kernel_load(device->connection, binary, size, &program->kernel) == STATUS_OK;
  free(binary);
  if (loaded) {
    runtime->stats.disk_hits++;
    return STATUS_OK;
  }
  runtime->stats.builds++;
  program->unsaved = true;
  return device->driver->kernel_build(device->connection, source.text, source.length, &program->kernel);
}

static Status add_program(Device *device, CacheKey key, Source source, Program **result) {
  Program *program = malloc(sizeof *program);
  if (!program) {
    return fail_for_host_memory(&device->runtime->error);
  }
  *program = (Program){.device = device, .key = key, .holders = 1};
  if (device->programs.released_count >= MAX_RELEASED) {
    evict(device);
  }
  Status status = load_or_build(program, source);
  if (status == STATUS_NO_DEVICE_MEMORY && pool_drain(device)) {
    status = load_or_build(program, source);
  }
  if (status != STATUS_OK) {
    free(program);
    return status;
  }
  LIST_INSERT_HEAD(&device->programs.buckets[key.low % PROGRAM_BUCKETS], program, in_bucket);
  *result = program;
  return STATUS_OK;
}

static Status acquire(Device *device, Source source, Program **result) {
  Status status = device_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  CacheKey key = key_of(device, source);
  Program *program =
      source.includes_file ? NULL : LIST_FIRST(&device->programs.buckets[key.low % PROGRAM_BUCKETS]);
  while (program && !cache_keys_equal(program->key, key)) {
    program = LIST_NEXT(program, in_bucket);
  }
  if (program) {
    if (program->holders++ == 0) {
      unmark_released(&device->programs, program);
    }
    *result = program;
    return STATUS_OK;
  }
  double start = runtime_clock();
  status = add_program(device, key, source, result);
  device->runtime->stats.seconds.build += runtime_clock() - start;
  return status;
}

Status program_acquire(Device *device, const char *text, size_t length, Program **program) {
  return acquire(device, (Source){text, length, false}, program);
}

Status program_acquire_hand_written(Device *device, const char *text, size_t length, Program **program) {
  return acquire(device, (Source){text, length, true, includes_users_file(text)}, program);
}

const char *program_signatures(const Program *program) {
  return module_signatures(program->module);
}

Status program_find_entry(Program *program, const char *symbol, Entry **entry, EntryLimits *limits) {
  return module_find_entry(program->module, symbol, entry, limits);
}

void program_release(Program *program) {
  if (program && --program->holders == 0) {
    Programs *programs = &program->device->programs;
    TAILQ_INSERT_TAIL(&programs->released, program, in_released);
    programs->released_count++;
  }
}

// PoCL's binary holds machine code for the launches made so far, so this follows the first.
static void save(Program *program) {
  Runtime *runtime = program->device->runtime;
  program->unsaved = false;
  if (!runtime->disk_cache.path) {
    return;
  }
  double start = runtime_clock();
  size_t size;
  void *binary = program->device->driver->kernel_take_binary(program->kernel, &size);
  if (binary) {
    disk_cache_store(&runtime->disk_cache, program->key, binary, size);
    free(binary);
  }
  runtime->stats.seconds.build += runtime_clock() - start;
}

Status program_launch(Program *program, const Geometry *geometry, const LaunchArgument *arguments,
                      int count) {
  Device *device = program->device;
  Message *error = &device->runtime->error;
  Status status = device_prepare(device);
  if (status != STATUS_OK) {
    return status;
  }
  if (count > LAUNCH_MAX_ARGUMENTS) {
    return FAIL(error, STATUS_FAILED, "a kernel takes at most %d arguments", LAUNCH_MAX_ARGUMENTS);
  }
  if (geometry_is_empty(geometry)) {
    return STATUS_OK;
  }
  KernelArgument resolved[LAUNCH_MAX_ARGUMENTS];
  for (int i = 0; i < count; i++) {
    Buffer *buffer = arguments[i].buffer;
    if (!buffer) {
      resolved[i] = (KernelArgument){.bits = arguments[i].bits, .size = arguments[i].size};
    } else if (buffer->device == device) {
      Location location = buffer_location(buffer, arguments[i].bits);
      resolved[i] = (KernelArgument){.memory = location.memory, .bits = location.offset};
    } else {
      return FAIL(error, STATUS_FAILED, "a kernel on %s cannot use memory on %s", device->info.id,
                  buffer->device->info.id);
    }
  }
  status = command_launch(device, program->kernel, geometry, arguments, resolved, count);
  if (status != STATUS_OK) {
    return status;
  }
  device->runtime->stats.launches++;
  if (program->unsaved) {
    save(program);
  }
  return STATUS_OK;
}
