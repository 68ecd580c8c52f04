// Times the mandelbrot row in CUDA C. It stands alone because it is built with -fmad=false, to round as Lua
// does.
#include "../timing.h"
#include "../workloads.h"
#include "device.cuh"

constexpr int SIZE = 4096;

static int *counts;

__global__ void mandelbrot(int *counts) {
  int j = blockIdx.x * 32 + threadIdx.x, i = blockIdx.y * 8 + threadIdx.y;
  counts[i * SIZE + j] = escape(i, j, SIZE);
}

int main(int, char **argv) {
  counts = allocate<int>(SIZE * SIZE);
  time_row(argv, "unfused", "mandelbrot", [] {
    mandelbrot<<<dim3(SIZE / 32, SIZE / 8), dim3(32, 8)>>>(counts);
    finish();
  });
}
