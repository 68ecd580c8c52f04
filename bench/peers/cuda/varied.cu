// Times CUDA C and CUB on those rows of varied.lua that are named as arguments.
#include "../timing.h"
#include "../workloads.h"
#include "device.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

constexpr int GROUP = 256;

__device__ static int thread_index() {
  return blockIdx.x * GROUP + threadIdx.x;
}

namespace lookup {
constexpr int N = 1 << 28;
static uint8_t *curve, *pixels, *toned;

__global__ void fill(uint8_t *curve, uint8_t *pixels) {
  int i = thread_index();
  pixels[i] = uniform(i, 1) * 256;
  if (i < 256)
    curve[i] = gamma_of(i);
}

__device__ static unsigned four_levels(const uint8_t *curve, unsigned word) {
  return curve[word & 255] | curve[word >> 8 & 255] << 8 | curve[word >> 16 & 255] << 16 |
         curve[word >> 24] << 24;
}

// Sixteen pixels a thread, through a copy of the curve in shared memory.
__global__ void tone(const uint8_t *__restrict__ curve, const uint4 *__restrict__ pixels, uint4 *toned) {
  __shared__ uint8_t near[GROUP];
  uint4 p = pixels[thread_index()];
  near[threadIdx.x] = curve[threadIdx.x];
  __syncthreads();
  toned[thread_index()] = {four_levels(near, p.x), four_levels(near, p.y), four_levels(near, p.z),
                           four_levels(near, p.w)};
}

static void time(char **argv) {
  curve = allocate<uint8_t>(256), pixels = allocate<uint8_t>(N), toned = allocate<uint8_t>(N);
  fill<<<N / GROUP, GROUP>>>(curve, pixels);
  time_row(argv, "native", "lookup", [] {
    tone<<<N / 16 / GROUP, GROUP>>>(curve, (uint4 *)pixels, (uint4 *)toned);
    finish();
  });
  PROBE(N, fetch(toned + at))
}
} // namespace lookup

namespace hash {
constexpr int N = 1 << 27;
static int64_t *keys, *hashes;

__global__ void fill(int64_t *keys) {
  keys[thread_index()] = thread_index() + 1;
}

__global__ void hash_pairs(const ulonglong2 *__restrict__ keys, ulonglong2 *hashes) {
  ulonglong2 pair = keys[thread_index()];
  hashes[thread_index()] = {xxhash(pair.x), xxhash(pair.y)};
}

static void time(char **argv) {
  keys = allocate<int64_t>(N), hashes = allocate<int64_t>(N);
  fill<<<N / GROUP, GROUP>>>(keys);
  time_row(argv, "native", "hash", [] {
    hash_pairs<<<N / 2 / GROUP, GROUP>>>((ulonglong2 *)keys, (ulonglong2 *)hashes);
    finish();
  });
  PROBE(N, fetch(hashes + at))
}
} // namespace hash

namespace sparse {
constexpr int ROWS = 1 << 22, MOST_ENTRIES = 32 * ROWS, LANES = 4;
static int *starts, *columns;
static float *values, *x, *y;

__global__ void fill_lengths(int *starts, float *x) {
  int row = thread_index();
  starts[row] = row_length(row), x[row] = uniform(row, 4);
}

__global__ void fill_entries(const int *starts, int *columns, float *values) {
  int row = thread_index();
  for (int k = starts[row]; k < starts[row + 1]; k++)
    columns[k] = column_of(k, row, ROWS), values[k] = uniform(k, 3);
}

// A few lanes share a row, so that they read its entries side by side.
__global__ void product(const int *__restrict__ starts, const int *__restrict__ columns,
                        const float *__restrict__ values, const float *__restrict__ x, float *y) {
  int row = thread_index() / LANES, lane = threadIdx.x % LANES, end = starts[row + 1];
  float sum = 0;
#pragma unroll 2
  for (int k = starts[row] + lane; k < end; k += LANES)
    sum += values[k] * x[columns[k]];
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    sum += __shfl_down_sync(0xffffffff, sum, distance, LANES);
  if (lane == 0)
    y[row] = sum;
}

static void time(char **argv) {
  starts = allocate<int>(ROWS + 1), columns = allocate<int>(MOST_ENTRIES);
  values = allocate<float>(MOST_ENTRIES), x = allocate<float>(ROWS), y = allocate<float>(ROWS);
  require(cudaMemset(starts + ROWS, 0, sizeof(int)));
  fill_lengths<<<ROWS / GROUP, GROUP>>>(starts, x);
  size_t bytes = 0;
  require(cub::DeviceScan::ExclusiveSum(nullptr, bytes, starts, starts, ROWS + 1));
  char *scratch = allocate<char>(bytes);
  require(cub::DeviceScan::ExclusiveSum(scratch, bytes, starts, starts, ROWS + 1));
  fill_entries<<<ROWS / GROUP, GROUP>>>(starts, columns, values);
  time_row(argv, "native", "sparse product", [] {
    product<<<ROWS * LANES / GROUP, GROUP>>>(starts, columns, values, x, y);
    finish();
  });
  PROBE(ROWS, fetch(y + at))
}
} // namespace sparse

namespace diffusion {
constexpr int SIDE = 256, PLANE = SIDE * SIDE, CELLS = SIDE * PLANE, STEPS = 1000, DEPTH = 8;
static float *first, *grids[2];

__global__ void fill(float *grid) {
  int at = thread_index();
  grid[at] = wave_along(at / PLANE, 1, SIDE) * wave_along(at / SIDE % SIDE, 2, SIDE) *
             wave_along(at % SIDE, 3, SIDE);
}

// A thread walks through a few planes, and keeps its cells of the last two in registers.
__global__ void step(const float *__restrict__ grid, float *__restrict__ next) {
  int k = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  int start = blockIdx.z * DEPTH, at = start * PLANE + j * SIDE + k;
  int above = j > 0 ? -SIDE : 0, below = j < SIDE - 1 ? SIDE : 0, left = k > 0 ? -1 : 0, right = k < SIDE - 1;
  float front = grid[start > 0 ? at - PLANE : at], here = grid[at];
#pragma unroll
  for (int i = 0; i < DEPTH; i++, at += PLANE) {
    float back = grid[start + i < SIDE - 1 ? at + PLANE : at];
    next[at] = diffuse(here, front + back + grid[at + above] + grid[at + below] + grid[at + left] +
                                 grid[at + right]);
    front = here, here = back;
  }
}

static void time(char **argv) {
  first = allocate<float>(CELLS), grids[0] = allocate<float>(CELLS), grids[1] = allocate<float>(CELLS);
  fill<<<CELLS / GROUP, GROUP>>>(first);
  time_row(argv, "native", "diffusion", [] {
    for (int s = 0; s < STEPS; s++)
      step<<<dim3(SIDE / 64, SIDE / 4, SIDE / DEPTH), dim3(64, 4)>>>(s == 0 ? first : grids[(s - 1) % 2],
                                                                     grids[s % 2]);
    finish();
  });
  PROBE(CELLS, fetch(grids[(STEPS - 1) % 2] + at))
}
} // namespace diffusion

namespace records {
constexpr int N = 1 << 24;

struct Particles {
  float *depth, *x, *y;
  int *id;
};

static Particles particles, sorted;
static int *places, *order;
static char *scratch;
static size_t scratch_bytes;

static Particles new_particles() {
  return {allocate<float>(N), allocate<float>(N), allocate<float>(N), allocate<int>(N)};
}

__global__ void fill(Particles p, int *places) {
  int i = thread_index();
  places[i] = i, p.id[i] = i + 1, p.depth[i] = uniform(i, 1), p.x[i] = uniform(i, 2), p.y[i] = uniform(i, 3);
}

// A column at a time, since the cache can hold much of one.
template <class T> __global__ void gather(const T *__restrict__ from, const int *__restrict__ order, T *to) {
  to[thread_index()] = from[order[thread_index()]];
}

// With no scratch yet, this only finds its size.
static void sort_depths() {
  require(cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, particles.depth, sorted.depth, places,
                                          order, N));
}

static void time(char **argv) {
  particles = new_particles(), sorted = new_particles(), places = allocate<int>(N), order = allocate<int>(N);
  fill<<<N / GROUP, GROUP>>>(particles, places);
  sort_depths();
  scratch = allocate<char>(scratch_bytes);
  time_row(argv, "cub", "record sort", [] {
    sort_depths();
    gather<<<N / GROUP, GROUP>>>(particles.id, order, sorted.id);
    gather<<<N / GROUP, GROUP>>>(particles.x, order, sorted.x);
    gather<<<N / GROUP, GROUP>>>(particles.y, order, sorted.y);
    finish();
  });
  PROBE(N, fetch(sorted.depth + at))
  PROBE(N, fetch(sorted.id + at))
  PROBE(N, fetch(sorted.x + at))
  PROBE(N, fetch(sorted.y + at))
}
} // namespace records

int main(int, char **argv) {
  if (is_wanted(argv, "lookup"))
    lookup::time(argv);
  if (is_wanted(argv, "hash"))
    hash::time(argv);
  if (is_wanted(argv, "sparse product"))
    sparse::time(argv);
  if (is_wanted(argv, "diffusion"))
    diffusion::time(argv);
  if (is_wanted(argv, "record sort"))
    records::time(argv);
}
