#include "box.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_PLATFORMS = 16 };

void require(bool holds, const char *complaint) {
  if (!holds) {
    fprintf(stderr, "particles: %s\n", complaint);
    exit(EXIT_FAILURE);
  }
}

// The first GPU, or else any device.
static cl_device_id find_device(void) {
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_device_id device = NULL;
  for (size_t type = 0; type < sizeof types / sizeof *types; type++) {
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS && !device; i++) {
      clGetDeviceIDs(platforms[i], types[type], 1, &device, NULL);
    }
  }
  require(device, "there is no OpenCL device");
  return device;
}

// A square of particles in the middle of the box, flying apart.
void box_open(Box *box) {
  enum { SIDE = 64 };
  static float values[FIELDS][PARTICLES];
  for (int i = 0; i < PARTICLES; i++) {
    int column = i % SIDE, row = i / SIDE;
    values[VX][i] = ((float)column + 0.5F) / SIDE - 0.5F;
    values[VY][i] = ((float)row + 0.5F) / SIDE - 0.5F;
    values[X][i] = 0.5F + values[VX][i] / 4;
    values[Y][i] = 0.5F + values[VY][i] / 4;
  }
  cl_device_id device = find_device();
  box->context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  box->queue = clCreateCommandQueue(box->context, device, 0, NULL);
  require(box->queue, "the OpenCL device cannot be opened");
  for (int field = 0; field < FIELDS; field++) {
    box->fields[field] = clCreateBuffer(box->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                        sizeof values[field], values[field], NULL);
    require(box->fields[field], "the device has no room for the particles");
  }
}

void box_close(Box *box) {
  for (int field = 0; field < FIELDS; field++) {
    clReleaseMemObject(box->fields[field]);
  }
  clReleaseCommandQueue(box->queue);
  clReleaseContext(box->context);
}
