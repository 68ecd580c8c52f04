#include "binding/devices/target.h"

#include "binding/arguments.h"

#include <string.h>

static bool has_warps(const Context *context, const Device *device) {
  const DeviceInfo *info = device_info(device);
  return info->is_nvidia || (context->simulates_warps && info->backend == BACKEND_LUA);
}

bool uses_gpu_schedule(const Context *context, const Device *device) {
  return device_info(device)->is_gpu || context->force_gpu_schedule || has_warps(context, device);
}

Target device_target(const Context *context, const Device *device) {
  const DeviceInfo *info = device_info(device);
  Target target;
  memset(&target, 0, sizeof target);
  target.dialect = info->backend == BACKEND_CUDA ? DIALECT_CUDA : DIALECT_OPENCL;
  target.warp_size = has_warps(context, device) ? NVIDIA_WARP : 1;
  target.max_argument_bytes = info->max_argument_bytes;
  target.is_gpu = uses_gpu_schedule(context, device);
  target.takes_turns = !info->is_gpu && info->backend != BACKEND_LUA;
  target.has_fp64 = info->has_fp64;
  target.shared_bytes = info->shared_memory < INT32_MAX ? (int)info->shared_memory : INT32_MAX;
  target.is_interpreted = info->backend == BACKEND_LUA;
  return target;
}

Dialect check_dialect(lua_State *L, int index) {
  const char *name = test_name(L, index);
  if (!name || (strcmp(name, "cuda") != 0 && strcmp(name, "opencl") != 0)) {
    raise_error(L, "source: the target must be \"cuda\" or \"opencl\", got %s", push_value_text(L, index));
  }
  return strcmp(name, "cuda") == 0 ? DIALECT_CUDA : DIALECT_OPENCL;
}

Target dialect_target(const Context *context, const Device *device, Dialect dialect) {
  static const Target nvidia[] = {{DIALECT_CUDA, NVIDIA_WARP, 4096, true, true, 48 << 10},
                                  {DIALECT_OPENCL, NVIDIA_WARP, 4096, true, true, 48 << 10}};
  Target target = device_target(context, device);
  return dialect == target.dialect && !target.is_interpreted ? target : nvidia[dialect];
}
