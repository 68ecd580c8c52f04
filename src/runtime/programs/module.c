// Building, caching and launching hand-written programs.
#include "runtime/programs/module.h"

#include "runtime/queues/command.h"
#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

struct Module {
  Device *device;
  Kernel *whole; // NULL if it has no kernels, for which a driver may have no binary
  Entry *entries;
  char signatures[];
};

struct Entry {
  Entry *next;
  Device *device;
  Kernel *kernel;
  EntryLimits limits;
  char symbol[];
};

// An image is the binary, the signatures with their NUL, and the size of the binary.
static Status load_image(Device *device, const char *image, size_t size, Module **result) {
  Message *error = &device->runtime->error;
  uint64_t binary_size = UINT64_MAX;
  size_t end = size > sizeof binary_size ? size - sizeof binary_size : 0;
  memcpy(&binary_size, image + end, end ? sizeof binary_size : 0);
  if (binary_size >= end || image[end - 1] != '\0') {
    return FAIL(error, STATUS_FAILED, "a cached program is damaged");
  }
  Module *module = malloc(sizeof *module + end - binary_size);
  if (!module) {
    return fail_for_host_memory(error);
  }
  *module = (Module){device};
  memcpy(module->signatures, image + binary_size, end - binary_size);
  Status status = *module->signatures
                      ? device->driver->module_load(device->connection, image, binary_size, &module->whole)
                      : STATUS_OK;
  if (status != STATUS_OK) {
    free(module);
    return status;
  }
  *result = module;
  return STATUS_OK;
}

static Status build_image(Device *device, const char *text, char **image, size_t *size) {
  Message *error = &device->runtime->error;
  Compiled compiled = {0};
  Status status = device->driver->module_compile(device->connection, text, &compiled);
  if (status == STATUS_OK) {
    FILE *stream = string_open_stream(image, size);
    if (stream) {
      fwrite(compiled.binary ? compiled.binary : "", 1, compiled.size, stream);
      fwrite(compiled.signatures, 1, compiled.length + 1, stream);
      fwrite(&(uint64_t){compiled.size}, sizeof(uint64_t), 1, stream);
    }
    status = close_text(stream, status, error);
  }
  free(compiled.binary);
  free(compiled.signatures);
  return status;
}

Status module_new(Device *device, const CacheKey *key, const char *text, Module **module) {
  Runtime *runtime = device->runtime;
  size_t size = 0;
  char *image = key ? disk_cache_load(&runtime->disk_cache, *key, &size) : NULL;
  bool is_loaded = image && load_image(device, image, size, module) == STATUS_OK;
  free(image);
  if (is_loaded) {
    runtime->stats.disk_hits++;
    return STATUS_OK;
  }
  runtime->stats.builds++;
  image = NULL;
  Status status = build_image(device, text, &image, &size);
  status = status == STATUS_OK ? load_image(device, image, size, module) : status;
  if (status == STATUS_OK && runtime->disk_cache.path && key) {
    disk_cache_store(&runtime->disk_cache, *key, image, size);
  }
  free(image);
  return status;
}

static void free_kernel(Device *device, Kernel *kernel) {
  if (kernel && device_is_usable(device)) {
    device->driver->kernel_free(device->connection, kernel);
  }
}

void module_free(Module *module) {
  for (Entry *entry = module->entries, *next; entry; entry = next) {
    next = entry->next;
    free_kernel(module->device, entry->kernel);
    free(entry);
  }
  free_kernel(module->device, module->whole);
  free(module);
}

const char *module_signatures(const Module *module) {
  return module->signatures;
}

static Status add_entry(Module *module, const char *symbol) {
  Device *device = module->device;
  size_t size = strlen(symbol) + 1;
  Entry *entry = malloc(sizeof *entry + size);
  if (!entry) {
    return fail_for_host_memory(&device->runtime->error);
  }
  *entry = (Entry){module->entries, device};
  memcpy(entry->symbol, symbol, size);
  Status status = device->driver->module_kernel(device->connection, module->whole, entry->symbol,
                                                &entry->kernel, &entry->limits);
  if (status != STATUS_OK) {
    free(entry);
    return status;
  }
  module->entries = entry;
  return STATUS_OK;
}

Status module_find_entry(Module *module, const char *symbol, Entry **entry, EntryLimits *limits) {
  Entry *found = module->entries;
  while (found && strcmp(found->symbol, symbol) != 0) {
    found = found->next;
  }
  Status status = device_prepare(module->device);
  status = status == STATUS_OK && !found ? add_entry(module, symbol) : status;
  if (status == STATUS_OK) {
    *entry = found ? found : module->entries;
    *limits = (*entry)->limits;
  }
  return status;
}

// Launching

typedef struct {
  const Entry *entry;
  const EntryArgument *given;
  int count;
  LaunchArgument placed[LAUNCH_MAX_ARGUMENTS]; // where the kernel finds each: in a copy if it was not aligned
  bool owns_copy[LAUNCH_MAX_ARGUMENTS];
} Launch;

static bool is_same_memory(const EntryArgument *a, const EntryArgument *b) {
  return a->buffer == b->buffer && a->offset == b->offset && a->bytes == b->bytes;
}

static bool conflict(const EntryArgument *a, const EntryArgument *b) {
  return a->buffer == b->buffer && a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes &&
         !(a->only_reads && b->only_reads);
}

// The argument, with the needs of all that are the same memory. `*first` is the first of those.
static EntryArgument with_twins(const Launch *launch, int index, int *first) {
  EntryArgument all = launch->given[index];
  all.alignment = launch->entry->limits.alignment;
  for (int i = launch->count - 1; i >= 0; i--) {
    const EntryArgument *twin = &launch->given[i];
    if (is_same_memory(twin, &all)) {
      all.alignment = twin->alignment > all.alignment ? twin->alignment : all.alignment;
      all.only_reads &= twin->only_reads;
      *first = i;
    }
  }
  return all;
}

static size_t misalignment(const Buffer *buffer, size_t offset, size_t alignment) {
  return buffer_location(buffer, offset).offset & (alignment - 1);
}

static Status place_memory(Launch *launch, int index, int *culprit) {
  int first = index;
  EntryArgument argument = with_twins(launch, index, &first);
  LaunchArgument *placed = &launch->placed[index];
  if (first < index) {
    *placed = launch->placed[first];
    return STATUS_OK;
  }
  *placed = (LaunchArgument){argument.buffer, argument.offset, 0, argument.only_reads, argument.bytes};
  if (argument.bytes == 0 || misalignment(argument.buffer, argument.offset, argument.alignment) == 0) {
    return STATUS_OK;
  }
  Device *device = launch->entry->device;
  for (int i = 0; i < launch->count; i++) {
    if (conflict(&argument, &launch->given[i]) && !is_same_memory(&argument, &launch->given[i])) {
      *culprit = index;
      return FAIL(&device->runtime->error, STATUS_FAILED,
                  "it overlaps another argument, and does not start at a multiple of %zu bytes: pass the "
                  "whole array, and the offset as a number",
                  argument.alignment);
    }
  }
  Status status = buffer_new(device, argument.bytes + argument.alignment, NO_COLLECTOR, &placed->buffer);
  if (status != STATUS_OK) {
    return status;
  }
  launch->owns_copy[index] = true;
  placed->bits = argument.alignment - misalignment(placed->buffer, 0, argument.alignment);
  return buffer_copy(placed->buffer, placed->bits, argument.buffer, argument.offset, argument.bytes);
}

static Status start(Launch *launch, const Geometry *geometry, int *culprit) {
  Device *device = launch->entry->device;
  KernelArgument resolved[LAUNCH_MAX_ARGUMENTS];
  for (int i = 0; i < launch->count; i++) {
    const EntryArgument *argument = &launch->given[i];
    launch->placed[i] = (LaunchArgument){0};
    resolved[i] = (KernelArgument){.size = (unsigned)argument->bytes, .data = argument->data};
    if (argument->buffer) {
      Status status = place_memory(launch, i, culprit);
      if (status != STATUS_OK) {
        return status;
      }
      Location location = buffer_location(launch->placed[i].buffer, launch->placed[i].bits);
      resolved[i] =
          (KernelArgument){.memory = location.memory, .bits = location.offset, .bytes = argument->bytes};
    }
  }
  Status status =
      command_launch(device, launch->entry->kernel, geometry, launch->placed, resolved, launch->count);
  device->runtime->stats.launches += status == STATUS_OK;
  return status;
}

Status entry_launch(Entry *entry, const Geometry *geometry, const EntryArgument *arguments, int count,
                    int *culprit) {
  *culprit = -1;
  Status status = device_prepare(entry->device);
  if (status != STATUS_OK || geometry_is_empty(geometry)) {
    return status;
  }
  Launch launch = {entry, arguments, count};
  status = start(&launch, geometry, culprit);
  for (int i = 0; i < count; i++) {
    const LaunchArgument *copy = &launch.placed[i];
    if (launch.owns_copy[i]) {
      if (status == STATUS_OK && !copy->only_reads) {
        status = buffer_copy(arguments[i].buffer, arguments[i].offset, copy->buffer, copy->bits, copy->bytes);
      }
      buffer_free(copy->buffer);
    }
  }
  return status;
}

Status buffer_zero(Buffer *buffer) {
  Device *device = buffer->device;
  Status status = device_prepare(device);
  if (status != STATUS_OK || buffer->bytes == 0) {
    return status;
  }
  status = command_begin(device);
  status = status == STATUS_OK ? command_uses(buffer, 0, buffer->bytes, true) : status;
  return status == STATUS_OK
             ? device->driver->zero(device->queue->stream, buffer_location(buffer, 0), buffer->bytes)
             : status;
}
