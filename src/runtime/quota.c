#include "runtime/quota.h"

#include "runtime/device.h"

static uint64_t held_bytes(const Runtime *runtime) {
  return runtime->stats.bytes_reserved + runtime->stats.bytes_pinned;
}

bool quota_has_room(const Runtime *runtime, uint64_t bytes) {
  return bytes <= runtime->memory_quota && held_bytes(runtime) <= runtime->memory_quota - bytes;
}

bool quota_make_room(Runtime *runtime, uint64_t bytes) {
  for (int i = 0; i < runtime->device_count && !quota_has_room(runtime, bytes); i++) {
    pool_drain(runtime->devices[i]);
  }
  return quota_has_room(runtime, bytes);
}

Status quota_refuse(Device *device, uint64_t bytes) {
  Runtime *runtime = device->runtime;
  return FAIL(&runtime->error, STATUS_NO_DEVICE_MEMORY,
              "out of memory on %s: %s asked for, with %s in use; the host's limit on memory is %s",
              device->info.id, size_text(bytes).text, size_text(held_bytes(runtime)).text,
              size_text(runtime->memory_quota).text);
}

void runtime_set_memory_quota(Runtime *runtime, uint64_t bytes) {
  runtime->memory_quota = bytes ? bytes : UINT64_MAX;
  quota_make_room(runtime, 0);
}

uint64_t runtime_memory_quota(const Runtime *runtime) {
  return runtime->memory_quota;
}
