// Listing, describing and choosing devices.
#include "runtime/device.h"

#include "runtime/system.h"

#include <stdlib.h>
#include <string.h>

static Status add_devices(Runtime *runtime, Backend backend, const Inventory *inventory) {
  Device *added[MAX_DEVICES];
  int count = inventory->count;
  for (int number = 0; number < count; number++) {
    added[number] = device_new(runtime, backend_drivers[backend], &inventory->devices[number], number);
    if (!added[number]) {
      while (number-- > 0) {
        device_free(added[number]);
      }
      return fail_for_host_memory(&runtime->error);
    }
  }
  int position = runtime->device_count;
  for (; position > 0 && runtime->devices[position - 1]->info.backend > backend; position--) {
    runtime->devices[position - 1 + count] = runtime->devices[position - 1];
  }
  for (int number = 0; number < count; number++) {
    runtime->devices[position + number] = added[number];
  }
  runtime->device_count += count;
  runtime->inventories[backend] = inventory;
  return STATUS_OK;
}

static Status load_backend(Runtime *runtime, Backend backend) {
  const Inventory *known = runtime->inventories[backend];
  if (known && (known->count > 0 || system_is_forked())) {
    return STATUS_OK;
  }
  Status status = runtime_refuse_fork(runtime);
  if (status != STATUS_OK) {
    return status;
  }
  double start = runtime_clock();
  const Inventory *inventory = backend_drivers[backend]->load();
  runtime->stats.seconds.setup += runtime_clock() - start;
  return add_devices(runtime, backend, inventory);
}

static Status load_backends(Runtime *runtime) {
  Status status = STATUS_OK;
  for (int backend = 0; backend < BACKENDS && status == STATUS_OK; backend++) {
    status = load_backend(runtime, (Backend)backend);
  }
  return status;
}

Status runtime_list_devices(Runtime *runtime, Device *const **devices, int *count) {
  Status status = load_backends(runtime);
  *devices = runtime->devices;
  *count = runtime->device_count;
  return status;
}

// Describing

static const char *kind_of(const Device *device) {
  return device->info.is_gpu ? "gpu" : "cpu";
}

static void describe_device(const Device *device, FILE *text) {
  const DeviceInfo *info = &device->info;
  fprintf(text, "  %s  %s (%s, %s%s)\n", info->id, info->name, kind_of(device), size_text(info->memory).text,
          info->has_fp64 ? "" : ", no f64");
  if (!info->has_fp64) {
    fputs("    it has no doubles: use f32 arrays and gpu.configure { precision = \"f32\" }\n", text);
  }
  if (device->description->caveat) {
    fprintf(text, "    %s: %s\n",
            device->description->obstacle                  ? "cannot be used"
            : device->description->rank == RANK_ONLY_BY_ID ? "never chosen but by its id"
                                                           : "chosen last",
            device->description->caveat);
  }
}

// Describes the back ends that are loaded.
static Status describe(Runtime *runtime, bool in_full) {
  char *description = NULL;
  size_t size;
  FILE *text = string_open_stream(&description, &size);
  if (!text) {
    return fail_for_host_memory(&runtime->error);
  }
  for (int backend = 0; backend < BACKENDS; backend++) {
    if (runtime->inventories[backend]) {
      fprintf(text, "%s: %s\n", backend_drivers[backend]->title, runtime->inventories[backend]->report);
    }
    for (int i = 0; i < runtime->device_count; i++) {
      if (runtime->devices[i]->driver == backend_drivers[backend]) {
        describe_device(runtime->devices[i], text);
      }
    }
    if (in_full && runtime->inventories[backend] && runtime->inventories[backend]->count > 0) {
      vendors_describe(runtime, (Backend)backend, text);
    }
  }
  if (in_full) {
    disk_cache_describe(&runtime->disk_cache, text);
  }
  if (fclose(text) != 0 || !description) {
    free(description);
    return fail_for_host_memory(&runtime->error);
  }
  if (size > 0 && description[size - 1] == '\n') {
    description[size - 1] = '\0';
  }
  free(runtime->description);
  runtime->description = description;
  return STATUS_OK;
}

Status runtime_describe(Runtime *runtime, const char **text) {
  Status status = load_backends(runtime);
  if (status == STATUS_OK) {
    status = describe(runtime, true);
  }
  *text = runtime->description;
  return status;
}

// Choosing

// `kind` is "gpu", "cpu", or NULL for either.
static Device *best_device(const Runtime *runtime, Backend backend, const char *kind) {
  Device *best = NULL;
  Rank best_rank = RANK_ONLY_BY_ID;
  for (int i = 0; i < runtime->device_count; i++) {
    Device *device = runtime->devices[i];
    if (device->info.backend == backend && device->description->rank > best_rank &&
        (!kind || strcmp(kind, kind_of(device)) == 0)) {
      best = device;
      best_rank = device->description->rank;
    }
  }
  return best;
}

static Status find_default(Runtime *runtime, Device **device) {
  for (int backend = 0; backend < BACKEND_LUA; backend++) {
    Status status = load_backend(runtime, (Backend)backend);
    *device = best_device(runtime, (Backend)backend, NULL);
    if (status != STATUS_OK || *device) {
      return status;
    }
  }
  Status status = load_backend(runtime, BACKEND_LUA);
  *device = best_device(runtime, BACKEND_LUA, NULL);
  if (status == STATUS_OK) {
    fputs("gpu: no CUDA or OpenCL device was found, so the slow 'lua' device is used; gpu.info() says why\n",
          stderr);
  }
  return status;
}

// `selector` is what follows the back end's name in `id`: nothing, or a colon and a kind or a number.
static Device *select_device(const Runtime *runtime, Backend backend, const char *id, const char *selector) {
  for (int i = 0; i < runtime->device_count; i++) {
    if (strcmp(runtime->devices[i]->info.id, id) == 0) {
      return runtime->devices[i];
    }
  }
  return best_device(runtime, backend, *selector ? selector + 1 : NULL);
}

// `origin` says where the id came from, if not from the caller.
static Status find_named(Runtime *runtime, const char *id, const char *origin, Device **device) {
  size_t length = strcspn(id, ":");
  for (int backend = 0; backend < BACKENDS; backend++) {
    if (strlen(backend_drivers[backend]->name) != length ||
        strncmp(id, backend_drivers[backend]->name, length) != 0) {
      continue;
    }
    Status status = load_backend(runtime, (Backend)backend);
    *device = select_device(runtime, (Backend)backend, id, id + length);
    if (status != STATUS_OK || *device) {
      return status;
    }
    status = describe(runtime, false);
    return status == STATUS_OK ? FAIL(&runtime->error, STATUS_FAILED, "no device '%s'%s\n%s", id, origin,
                                      runtime->description)
                               : status;
  }
  return FAIL(&runtime->error, STATUS_FAILED,
              "no device '%s'%s: ids are like 'cuda', 'cuda:0', 'opencl', 'opencl:1', 'opencl:cpu' and 'lua'",
              id, origin);
}

Status runtime_find_device(Runtime *runtime, const char *id, Device **device) {
  if (id) {
    return find_named(runtime, id, "", device);
  }
  id = system_variable("LUAGPU_DEVICE");
  return id ? find_named(runtime, id, " (from LUAGPU_DEVICE)", device) : find_default(runtime, device);
}
