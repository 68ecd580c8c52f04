// The data and the arithmetic of the workloads, for the peers in C and CUDA C.
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define FORMULA static inline __device__
#else
#define FORMULA static inline
#endif

// What uniform.lua gives for indices from 1, of which `j` is 0 in one dimension.
FORMULA float uniform_at(uint64_t i, uint64_t j, uint64_t seed) {
  uint64_t h = (i * 8192 + j + seed * 0x632BE59BD9B4E019ull) * 0x9E3779B97F4A7C15ull;
  h = (h ^ h >> 30) * 0xBF58476D1CE4E5B9ull;
  h = (h ^ h >> 27) * 0x94D049BB133111EBull;
  return (float)((h ^ h >> 31) >> 40) / 16777216.0f;
}

// Element i, from 0, of the array with this seed.
FORMULA float uniform(uint64_t i, uint64_t seed) {
  return uniform_at(i + 1, 0, seed);
}

// The same of a square matrix.
FORMULA float uniform_cell(uint64_t i, uint64_t side, uint64_t seed) {
  return uniform_at(i / side + 1, i % side + 1, seed);
}

FORMULA int escape(int i, int j, int size) {
  double cr = -2.0 + 3.0 * j / size, ci = -1.5 + 3.0 * i / size, zr = 0, zi = 0;
  int n = 0;
  for (; n < 1000 && zr * zr + zi * zi <= 4.0; n++) {
    double next = zr * zr - zi * zi + cr;
    zi = 2.0 * zr * zi + ci;
    zr = next;
  }
  return n;
}

// Stores the force on body i in three planes of `force`.
FORMULA void pull(int i, int n, const float *__restrict__ x, const float *__restrict__ y,
                  const float *__restrict__ z, const float *__restrict__ mass, float *force) {
  float px = x[i], py = y[i], pz = z[i], fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; j++) {
    float dx = x[j] - px, dy = y[j] - py, dz = z[j] - pz;
    float r2 = dx * dx + dy * dy + dz * dz + 0.01f;
    float w = mass[j] / (r2 * sqrtf(r2));
    fx += dx * w, fy += dy * w, fz += dz * w;
  }
  force[i] = fx, force[i + n] = fy, force[i + 2 * n] = fz;
}

FORMULA uint8_t gamma_of(int level) {
  return (uint8_t)floor(255 * pow(level / 255.0, 1 / 2.2) + 0.5);
}

FORMULA uint64_t rotate(uint64_t x, int bits) {
  return x << bits | x >> (64 - bits);
}

FORMULA uint64_t xxhash(uint64_t key) {
  const uint64_t p1 = 0x9E3779B185EBCA87ull, p2 = 0xC2B2AE3D27D4EB4Full, p3 = 0x165667B19E3779F9ull;
  uint64_t h = rotate(0x27D4EB2F165667CDull ^ rotate(key * p2, 31) * p1, 27) * p1 + 0x85EBCA77C2B2AE63ull;
  h = (h ^ h >> 33) * p2;
  h = (h ^ h >> 29) * p3;
  return h ^ h >> 32;
}

FORMULA int row_length(int row) {
  return 1 + (int)(uniform(row, 1) * 32);
}

// The column of the sparse matrix's entry k, which is in that row. All three count from 0.
FORMULA int column_of(int k, int row, int rows) {
  return (row + (int)(uniform(k, 2) * 4096)) % rows;
}

// Along axis 1, 2 or 3 of the 3-D stencil's first grid.
FORMULA double wave_along(int at, int axis, int length) {
  return cos(3.14159265358979323846 * axis * (at + 0.5) / length);
}

FORMULA float diffuse(float here, float neighbours) {
  return here + 0.1f * (neighbours - 6 * here);
}

#endif
