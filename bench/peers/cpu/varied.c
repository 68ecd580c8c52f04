// Times C with OpenMP on those rows of varied.lua that are named as arguments, at the sizes used on a CPU.
#include "../timing.h"
#include "../workloads.h"
#include "radix.h"

enum { PIXELS = 1 << 24, KEYS = 1 << 23, ROWS = 1 << 18, MOST_ENTRIES = 32 * ROWS, RECORDS = 1 << 20 };
enum { SIDE = 64, LENGTH = 256, CELLS = SIDE * SIDE * LENGTH, STEPS = 1000 };

typedef struct {
  uint32_t depth[RECORDS], id[RECORDS];
  float x[RECORDS], y[RECORDS];
} Particles;

static uint8_t curve[256], pixels[PIXELS], toned[PIXELS];
static uint64_t keys[KEYS], hashes[KEYS];
static int starts[ROWS + 1], columns[MOST_ENTRIES];
static float values[MOST_ENTRIES], vector[ROWS], product[ROWS], first_grid[CELLS], grids[2][CELLS];
static Particles particles, sorted;
static uint32_t places[RECORDS], order[RECORDS], spare[2][RECORDS];

static void lookup(void) {
#pragma omp parallel for
  for (int i = 0; i < PIXELS; i++) {
    toned[i] = curve[pixels[i]];
  }
}

static void hash(void) {
#pragma omp parallel for
  for (int i = 0; i < KEYS; i++) {
    hashes[i] = xxhash(keys[i]);
  }
}

static void sparse_product(void) {
#pragma omp parallel for
  for (int i = 0; i < ROWS; i++) {
    float sum = 0;
    for (int k = starts[i]; k < starts[i + 1]; k++) {
      sum += values[k] * vector[columns[k]];
    }
    product[i] = sum;
  }
}

static void diffuse_row(const float *restrict grid, float *restrict next, long i, long j) {
  const long plane = (long)SIDE * LENGTH, start = i * plane + j * LENGTH, last = LENGTH - 1;
  const float *row = grid + start, *front = i > 0 ? row - plane : row,
              *back = i < SIDE - 1 ? row + plane : row;
  const float *above = j > 0 ? row - LENGTH : row, *below = j < SIDE - 1 ? row + LENGTH : row;
  next[start] = diffuse(row[0], front[0] + back[0] + above[0] + below[0] + row[0] + row[1]);
  for (long k = 1; k < last; k++) {
    next[start + k] = diffuse(row[k], front[k] + back[k] + above[k] + below[k] + row[k - 1] + row[k + 1]);
  }
  next[start + last] =
      diffuse(row[last], front[last] + back[last] + above[last] + below[last] + row[last - 1] + row[last]);
}

static void diffusion(void) {
  for (int step = 0; step < STEPS; step++) {
    const float *grid = step == 0 ? first_grid : grids[(step - 1) % 2];
#pragma omp parallel for collapse(2)
    for (int i = 0; i < SIDE; i++) {
      for (int j = 0; j < SIDE; j++) {
        diffuse_row(grid, grids[step % 2], i, j);
      }
    }
  }
}

static void record_sort(void) {
  radix_sort(RECORDS, (Pairs){particles.depth, places}, (Pairs){sorted.depth, order},
             (Pairs){spare[0], spare[1]});
#pragma omp parallel for
  for (int i = 0; i < RECORDS; i++) {
    uint32_t from = order[i];
    sorted.id[i] = particles.id[from], sorted.x[i] = particles.x[from], sorted.y[i] = particles.y[from];
  }
}

static void make_data(void) {
  for (int level = 0; level < 256; level++) {
    curve[level] = gamma_of(level);
  }
  for (int i = 0; i < PIXELS; i++) {
    pixels[i] = (uint8_t)(uniform(i, 1) * 256);
  }
  for (int i = 0; i < KEYS; i++) {
    keys[i] = i + 1;
  }
  for (int i = 0; i < ROWS; i++) {
    starts[i + 1] = starts[i] + row_length(i), vector[i] = uniform(i, 4);
    for (int k = starts[i]; k < starts[i + 1]; k++) {
      columns[k] = column_of(k, i, ROWS), values[k] = uniform(k, 3);
    }
  }
  for (int i = 0; i < CELLS; i++) {
    first_grid[i] = (float)(wave_along(i / LENGTH / SIDE, 1, SIDE) * wave_along(i / LENGTH % SIDE, 2, SIDE) *
                            wave_along(i % LENGTH, 3, LENGTH));
  }
  for (int i = 0; i < RECORDS; i++) {
    float depth = uniform(i, 1);
    memcpy(&particles.depth[i], &depth, sizeof depth);
    places[i] = i, particles.id[i] = i + 1, particles.x[i] = uniform(i, 2), particles.y[i] = uniform(i, 3);
  }
}

int main(int argc, char **argv) {
  (void)argc;
  make_data();
  if (time_row(argv, "c", "lookup", lookup)) {
    PROBE(PIXELS, toned[at])
  }
  if (time_row(argv, "c", "hash", hash)) {
    PROBE(KEYS, (int64_t)hashes[at])
  }
  if (time_row(argv, "c", "sparse product", sparse_product)) {
    PROBE(ROWS, product[at])
  }
  if (time_row(argv, "c", "diffusion", diffusion)) {
    PROBE(CELLS, grids[(STEPS - 1) % 2][at])
  }
  if (time_row(argv, "c", "record sort", record_sort)) {
    PROBE(RECORDS, float_of(sorted.depth[at]))
    PROBE(RECORDS, sorted.id[at])
    PROBE(RECORDS, sorted.x[at])
    PROBE(RECORDS, sorted.y[at])
  }
}
