// Times CUB and plain CUDA C on the rows named as arguments.
#include "../timing.h"
#include "../workloads.h"
#include "device.cuh"

#include <cub/device/device_reduce.cuh>

constexpr int N = 1 << 28, BODIES = 65536;

static float *x, *y, *out, *bodies[4];
static char *scratch;
static size_t scratch_bytes;

__global__ void fill(float *values, int seed) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  values[i] = uniform(i, seed);
}

__global__ void saxpy(const float4 *x, const float4 *y, float4 *out) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  float4 a = x[i], b = y[i];
  out[i] = {2.5f * a.x + b.x, 2.5f * a.y + b.y, 2.5f * a.z + b.z, 2.5f * a.w + b.w};
}

__global__ void nbody(const float *__restrict__ x, const float *__restrict__ y, const float *__restrict__ z,
                      const float *__restrict__ mass, float *force, int n) {
  pull(blockIdx.x * 128 + threadIdx.x, n, x, y, z, mass, force);
}

__global__ void step(const float *in, float *out, long n) {
  long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] * 0.5f + 1;
}

static float *uniform_array(int n, int seed) {
  float *values = allocate<float>(n);
  fill<<<n / 256, 256>>>(values, seed);
  return values;
}

int main(int, char **argv) {
  x = uniform_array(N, 1), y = uniform_array(N, 2), out = allocate<float>(N);
  for (int k = 0; k < 4; k++)
    bodies[k] = uniform_array(BODIES, k + 1);
  require(cub::DeviceReduce::Sum(nullptr, scratch_bytes, x, out, N));
  scratch = allocate<char>(scratch_bytes);
  finish();

  time_row(argv, "native", "saxpy", [] {
    saxpy<<<N / 1024, 256>>>((float4 *)x, (float4 *)y, (float4 *)out);
    finish();
  });
  time_row(argv, "cub", "sum", [] {
    float total;
    require(cub::DeviceReduce::Sum(scratch, scratch_bytes, x, out, N));
    require(cudaMemcpy(&total, out, sizeof total, cudaMemcpyDeviceToHost));
    finish();
  });
  time_row(argv, "native", "nbody", [] {
    nbody<<<BODIES / 128, 128>>>(bodies[0], bodies[1], bodies[2], bodies[3], out, BODIES);
    finish();
  });
  time_row(argv, "native", "1000 launches", [] {
    for (int i = 0; i < 1000; i++)
      step<<<4, 256>>>(i == 0 ? x : out + (i - 1) % 2 * 1024, out + i % 2 * 1024, 1024);
    finish();
  });
}
