// Times the kernels of rows/kernels.lua in CUDA C. It is built with -fmad=false, to round as Lua does, so the
// row for `fast = true` contracts by hand.
#include "../timing.h"
#include "device.cuh"

constexpr int TILE = 32, ROWS = 8, TRANSPOSED_SIDE = 8192, PRODUCT_SIDE = 4096;

static float *a, *b, *c;

__global__ void fill(float *matrix, int side) {
  int index = blockIdx.x * blockDim.x + threadIdx.x, i = index / side + 1, j = index % side + 1;
  matrix[index] = (i * 7 + j * 13 + i * j % 11) % 17 - 8;
}

__global__ void transpose(const float *__restrict__ input, float *__restrict__ output, int height,
                          int width) {
  __shared__ float tile[TILE][TILE + 1];
  int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int j = 0; j < TILE; j += ROWS) {
    if (left + x < width && top + y + j < height) {
      tile[y + j][x] = input[(top + y + j) * width + left + x];
    }
  }
  __syncthreads();
  for (int j = 0; j < TILE; j += ROWS) {
    if (top + x < height && left + y + j < width) {
      output[(left + y + j) * height + top + x] = tile[x][y + j];
    }
  }
}

template <bool CONTRACTS>
__global__ void product(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c,
                        int n) {
  __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tile_a[y][x] = a[row * n + start + x];
    tile_b[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) {
      sum = CONTRACTS ? fmaf(tile_a[y][k], tile_b[k][x], sum) : sum + tile_a[y][k] * tile_b[k][x];
    }
    __syncthreads();
  }
  c[row * n + column] = sum;
}

template <bool CONTRACTS> static void run_product() {
  product<CONTRACTS>
      <<<dim3(PRODUCT_SIDE / TILE, PRODUCT_SIDE / TILE), dim3(TILE, TILE)>>>(a, b, c, PRODUCT_SIDE);
  finish();
}

int main(int, char **argv) {
  constexpr int COUNT = TRANSPOSED_SIDE * TRANSPOSED_SIDE;
  a = allocate<float>(COUNT), b = allocate<float>(COUNT), c = allocate<float>(COUNT);
  fill<<<COUNT / 256, 256>>>(a, TRANSPOSED_SIDE);
  fill<<<COUNT / 256, 256>>>(b, TRANSPOSED_SIDE);
  time_row(argv, "unfused", "tiled transpose", [] {
    constexpr int GROUPS = TRANSPOSED_SIDE / TILE;
    transpose<<<dim3(GROUPS, GROUPS), dim3(TILE, ROWS)>>>(a, c, TRANSPOSED_SIDE, TRANSPOSED_SIDE);
    finish();
  });
  time_row(argv, "unfused", "tiled product", run_product<false>);
  time_row(argv, "native", "fast tiled product", run_product<true>);
}
