// A libOpenCL.so.1 in front of the real one, whose devices have the flaw that FAKE_OPENCL names. Functions
// that are not here are found in the library that this one depends on.
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t room;
  void *value;
  size_t *size;
} Answer;

static cl_int give(Answer answer, const void *value, size_t size) {
  if (answer.value && answer.room < size) {
    return CL_INVALID_VALUE;
  }
  if (answer.value) {
    memcpy(answer.value, value, size);
  }
  if (answer.size) {
    *answer.size = size;
  }
  return CL_SUCCESS;
}

static bool has_flaw(const char *flaw) {
  const char *chosen = getenv("FAKE_OPENCL");
  return chosen && strcmp(chosen, flaw) == 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info property, size_t room, void *value, size_t *size) {
  Answer answer = {room, value, size};
  if (property == CL_DEVICE_DOUBLE_FP_CONFIG && has_flaw("no doubles")) {
    return give(answer, &(cl_device_fp_config){0}, sizeof(cl_device_fp_config));
  }
  if (property == CL_DEVICE_VERSION && has_flaw("old")) {
    return give(answer, "OpenCL 1.1 Fake", sizeof "OpenCL 1.1 Fake");
  }
  if (property == CL_DEVICE_ENDIAN_LITTLE && has_flaw("big-endian")) {
    return give(answer, &(cl_bool){CL_FALSE}, sizeof(cl_bool));
  }
  if (property == CL_DEVICE_MAX_WORK_ITEM_SIZES && has_flaw("narrow")) {
    return give(answer, (size_t[]){128, 128, 64}, 3 * sizeof(size_t));
  }
  if (property == CL_DEVICE_NAME && has_flaw("long name")) {
    char name[1000] = {0};
    return give(answer, memset(name, 'n', sizeof name - 1), sizeof name);
  }
  __typeof__(clGetDeviceInfo) *real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
  return real(device, property, room, value, size);
}
