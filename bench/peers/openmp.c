// Times C with OpenMP on the rows named as arguments, at the sizes used on a CPU.
#include "timing.h"
#include "workloads.h"

enum { N = 1 << 24, OPTIONS = 1 << 22, SIZE = 1024, BODIES = 16384, SIDE = 2048 };

// Results have external linkage, so that the compiler must compute them.
float total, out[N];
int counts[SIZE * SIZE];
static float x[N], y[N], spot[OPTIONS], strike[OPTIONS], years[OPTIONS], z[BODIES], mass[BODIES];

static void saxpy(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    out[i] = 2.5f * x[i] + y[i];
  }
}

static void sum(void) {
  float s = 0;
#pragma omp parallel for reduction(+ : s)
  for (int i = 0; i < N; i++) {
    s += x[i];
  }
  total = s;
}

static void fused(void) {
  float s = 0;
#pragma omp parallel for reduction(+ : s)
  for (int i = 0; i < N; i++) {
    s += sqrtf(x[i] * x[i] + y[i] * y[i]);
  }
  total = s;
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

static inline float heat(float here, float above, float below, float left, float right) {
  return here + 0.2f * (above + below + left + right - 4 * here);
}

static void stencil(void) {
  static const float outside[SIDE];
#pragma omp parallel for
  for (long i = 0; i < SIDE; i++) {
    const float *row = x + i * SIDE, *above = i > 0 ? row - SIDE : outside;
    const float *below = i < SIDE - 1 ? row + SIDE : outside;
    float *result = out + i * SIDE;
    result[0] = heat(row[0], above[0], below[0], 0, row[1]);
    for (int j = 1; j < SIDE - 1; j++) {
      result[j] = heat(row[j], above[j], below[j], row[j - 1], row[j + 1]);
    }
    result[SIDE - 1] = heat(row[SIDE - 1], above[SIDE - 1], below[SIDE - 1], row[SIDE - 2], 0);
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
  time_row(argv, "c", "saxpy", saxpy);
  time_row(argv, "c", "sum", sum);
  time_row(argv, "c", "fused", fused);
  time_row(argv, "c", "black-scholes", black_scholes);
  time_row(argv, "c", "mandelbrot", mandelbrot);
  time_row(argv, "c", "nbody", nbody);
  time_row(argv, "c", "stencil", stencil);
}
