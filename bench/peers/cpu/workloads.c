// Times C with OpenMP on those rows of workloads.lua that are named as arguments, at the sizes used on a CPU.
#include "../workloads.h"
#include "../timing.h"

enum { N = 1 << 24, OPTIONS = 1 << 22, SIZE = 1024, CELLS = SIZE * SIZE, BODIES = 16384, SMALL = 1024 };

static float out[N];
static int counts[CELLS];
static float x[N], y[N], spot[OPTIONS], strike[OPTIONS], years[OPTIONS], z[BODIES], mass[BODIES];

static void saxpy(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    out[i] = 2.5f * x[i] + y[i];
  }
}

static void sum(void) {
  float s = 0;
#pragma omp parallel for simd reduction(+ : s)
  for (int i = 0; i < N; i++) {
    s += x[i];
  }
  out[0] = s;
}

static void fused(void) {
  double s = 0; // `sqrtf` keeps the loop scalar, and one float would drop terms
#pragma omp parallel for simd reduction(+ : s)
  for (int i = 0; i < N; i++) {
    s += sqrtf(x[i] * x[i] + y[i] * y[i]);
  }
  out[0] = (float)s;
}

static float cdf(float d) {
  float q = 1 / (1 + 0.2316419f * fabsf(d));
  float p = 0.3989423f * expf(-0.5f * d * d) * q *
            (0.3193815f + q * (-0.3565638f + q * (1.781478f + q * (-1.821256f + q * 1.330274f))));
  return d > 0 ? 1 - p : p;
}

static void black_scholes(void) {
#pragma omp parallel for
  for (int i = 0; i < OPTIONS; i++) {
    float v = 0.3f * sqrtf(years[i]), d1 = (logf(spot[i] / strike[i]) + 0.065f * years[i]) / v;
    float a = cdf(d1), b = cdf(d1 - v), e = strike[i] * expf(-0.02f * years[i]);
    out[i] = spot[i] * a - e * b;
    out[OPTIONS + i] = e * (1 - b) - spot[i] * (1 - a);
  }
}

static void mandelbrot(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < SIZE; i++) {
    for (int j = 0; j < SIZE; j++) {
      counts[i * SIZE + j] = escape(i, j, SIZE);
    }
  }
}

static void nbody(void) {
#pragma omp parallel for
  for (int i = 0; i < BODIES; i++) {
    pull(i, BODIES, x, y, z, mass, out);
  }
}

static void launches(void) {
  for (long step = 0; step < 1000; step++) {
    const float *before = step == 0 ? x : out + (step - 1) % 2 * SMALL;
    float *after = out + step % 2 * SMALL;
    // Too few to share among threads.
    for (int i = 0; i < SMALL; i++) {
      after[i] = before[i] * 0.5f + 1;
    }
  }
}

int main(int argc, char **argv) {
  (void)argc;
  for (int i = 0; i < N; i++) {
    x[i] = uniform(i, 1), y[i] = uniform(i, 2);
  }
  for (int i = 0; i < OPTIONS; i++) {
    spot[i] = 5 + 25 * x[i], strike[i] = 1 + 99 * y[i], years[i] = 0.25f + 9.75f * uniform(i, 3);
  }
  for (int i = 0; i < BODIES; i++) {
    z[i] = uniform(i, 3), mass[i] = uniform(i, 4);
  }
  if (time_row(argv, "c", "saxpy", saxpy)) {
    PROBE(N, out[at])
  }
  if (time_row(argv, "c", "sum", sum)) {
    PROBE(1, out[at])
  }
  if (time_row(argv, "c", "fused", fused)) {
    PROBE(1, out[at])
  }
  if (time_row(argv, "c", "black-scholes", black_scholes)) {
    PROBE(OPTIONS, out[at])
    PROBE(OPTIONS, out[OPTIONS + at])
  }
  if (time_row(argv, "c", "mandelbrot", mandelbrot)) {
    PROBE(CELLS, counts[at])
  }
  if (time_row(argv, "c", "nbody", nbody)) {
    PROBE(BODIES, out[at])
    PROBE(BODIES, out[BODIES + at])
    PROBE(BODIES, (out + BODIES + BODIES)[at])
  }
  if (time_row(argv, "c", "1000 launches", launches)) {
    PROBE(SMALL, out[SMALL + at])
  }
}
