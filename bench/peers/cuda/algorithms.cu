// Times CUB, cuBLAS, cuFFT and a copy of the stencil's grid on the rows named as arguments.
#include "../timing.h"
#include "../workloads.h"
#include "device.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cublas_v2.h>
#include <cufft.h>

constexpr int N = 1 << 28, KEYS = 1 << 26, GRID = 8192 * 8192, SIDE = 4096, POINTS = 1 << 24;
constexpr size_t SCRATCH_BYTES = 1 << 29;

static float *x, *out;
static int *small;
static unsigned char *pixels;
static char *scratch;
static size_t room = SCRATCH_BYTES;
static cublasHandle_t blas;
static cufftHandle plan;

struct AboveHalf {
  __device__ bool operator()(float v) const {
    return v > 0.5f;
  }
};

__global__ void fill(float *x, int *small, unsigned char *pixels) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  x[i] = uniform(i, 1), small[i] = x[i] * 4, pixels[i] = x[i] * 256;
}

static void require_zero(int status) {
  require(status == 0 ? cudaSuccess : cudaErrorUnknown);
}

int main(int, char **argv) {
  x = allocate<float>(N), out = allocate<float>(N), small = allocate<int>(N);
  pixels = allocate<unsigned char>(N), scratch = allocate<char>(SCRATCH_BYTES);
  fill<<<N / 256, 256>>>(x, small, pixels);
  finish();

  time_row(argv, "copy", "stencil", [] {
    require(cudaMemcpyAsync(out, x, GRID * sizeof(float), cudaMemcpyDeviceToDevice));
    finish();
  });
  time_row(argv, "cub", "scan", [] {
    require(cub::DeviceScan::InclusiveSum(scratch, room, small, (int *)out, N));
    finish();
  });
  time_row(argv, "cub", "filter", [] {
    require(cub::DeviceSelect::If(scratch, room, x, out, (int *)out + N - 1, N, AboveHalf()));
    finish();
  });
  time_row(argv, "cub", "sort", [] {
    require(cub::DeviceRadixSort::SortKeys(scratch, room, x, out, KEYS));
    finish();
  });
  time_row(argv, "cub", "histogram", [] {
    require(cub::DeviceHistogram::HistogramEven(scratch, room, pixels, (int *)out, 257, 0, 256, N));
    finish();
  });
  time_row(argv, "cublas", "matmul", [] {
    const float one = 1, zero = 0;
    if (!blas)
      require_zero(cublasCreate(&blas));
    require_zero(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, x, SIDE, x + SIDE * SIDE,
                             SIDE, &zero, out, SIDE));
    finish();
  });
  time_row(argv, "cufft", "fft", [] {
    if (!plan)
      require_zero(cufftPlan1d(&plan, POINTS, CUFFT_C2C, 1));
    require_zero(cufftExecC2C(plan, (cufftComplex *)x, (cufftComplex *)out, CUFFT_FORWARD));
    finish();
  });
}
