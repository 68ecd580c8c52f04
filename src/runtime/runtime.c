// The runtime's life and settings.
#include "runtime/device.h"

#include <stdlib.h>
#include <string.h>

static VendorPolicy first_vendor_policy(void) {
  const char *asked = system_variable("LUAGPU_LIBRARIES");
  if (asked && strcmp(asked, "off") == 0) {
    return VENDORS_NEVER;
  }
  return asked && strcmp(asked, "always") == 0 ? VENDORS_ALWAYS : VENDORS_WHERE_THEY_PAY;
}

Runtime *runtime_new(void) {
  Runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime || !disk_cache_init(&runtime->disk_cache)) {
    free(runtime);
    return NULL;
  }
  runtime->memory_limit = runtime->memory_quota = UINT64_MAX;
  runtime->vendor_policy = first_vendor_policy();
  return runtime;
}

void runtime_free(Runtime *runtime) {
  if (!runtime) {
    return;
  }
  while (runtime->recorder) {
    profile_close(runtime);
  }
  // Verdicts go first, on every device: their legends may hold programs and buffers on any.
  for (int i = 0; i < runtime->device_count; i++) {
    device_wait_quietly(runtime->devices[i]);
    verdicts_close(runtime->devices[i]);
  }
  for (int i = 0; i < runtime->device_count; i++) {
    device_free(runtime->devices[i]);
  }
  disk_cache_set_path(&runtime->disk_cache, NULL);
  message_clear(&runtime->error);
  free(runtime->description);
  free(runtime);
}

const char *runtime_error(const Runtime *runtime) {
  return message_text(&runtime->error);
}

Stats *runtime_stats(Runtime *runtime) {
  return &runtime->stats;
}

void runtime_set_memory_limit(Runtime *runtime, uint64_t bytes) {
  runtime->memory_limit = bytes ? bytes : UINT64_MAX;
}

VendorPolicy *runtime_vendor_policy(Runtime *runtime) {
  return &runtime->vendor_policy;
}

Status runtime_set_cache_dir(Runtime *runtime, const char *path) {
  return disk_cache_set_path(&runtime->disk_cache, path) ? STATUS_OK : fail_for_host_memory(&runtime->error);
}

void runtime_set_cache_limit(Runtime *runtime, uint64_t bytes) {
  runtime->disk_cache.limit = bytes;
}
