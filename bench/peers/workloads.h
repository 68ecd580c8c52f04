// The data and the arithmetic of workloads.lua, for the peers in C and CUDA C.
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define FORMULA static inline __device__
#else
#define FORMULA static inline
#endif

// Element i, from 0, of the array with this seed.
FORMULA float uniform(uint64_t i, uint64_t seed) {
  uint64_t h = ((i + 1) * 8192 + seed * 0x632BE59BD9B4E019ull) * 0x9E3779B97F4A7C15ull;
  h = (h ^ h >> 30) * 0xBF58476D1CE4E5B9ull;
  h = (h ^ h >> 27) * 0x94D049BB133111EBull;
  return (float)((h ^ h >> 31) >> 40) / 16777216.0f;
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

#endif
