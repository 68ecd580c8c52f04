// Times C with OpenMP on those rows of algorithms.lua that are named as arguments, at the sizes used on a
// CPU.
#include "../timing.h"
#include "../workloads.h"
#include "radix.h"

enum {
  N = 1 << 24,
  KEYS = 1 << 22,
  SIDE = 2048,
  CELLS = SIDE * SIDE,
  ORDER = 1024,
  ENTRIES = ORDER * ORDER,
  POINTS = 1 << 20
};

static float x[N], out[N + 1], grid[CELLS], a[ENTRIES], b[ENTRIES];
static float imaginary[POINTS], cosines[POINTS / 2], sines[POINTS / 2];
static int terms[N], sums[N], kept, bins[256];
static uint8_t pixels[N];
static uint32_t keys[KEYS], sorted[KEYS], spare[KEYS];

static inline float heat(float here, float above, float below, float left, float right) {
  return here + 0.2f * (above + below + left + right - 4 * here);
}

static void stencil(void) {
  static const float outside[SIDE];
#pragma omp parallel for
  for (long i = 0; i < SIDE; i++) {
    const float *row = grid + i * SIDE, *above = i > 0 ? row - SIDE : outside;
    const float *below = i < SIDE - 1 ? row + SIDE : outside;
    float *result = out + i * SIDE;
    result[0] = heat(row[0], above[0], below[0], 0, row[1]);
    for (int j = 1; j < SIDE - 1; j++) {
      result[j] = heat(row[j], above[j], below[j], row[j - 1], row[j + 1]);
    }
    result[SIDE - 1] = heat(row[SIDE - 1], above[SIDE - 1], below[SIDE - 1], row[SIDE - 2], 0);
  }
}

// The sum of what the earlier threads pass. Every thread must call it.
static int total_before(int mine) {
  static int totals[MOST_THREADS];
  int thread = omp_get_thread_num(), before = 0;
  totals[thread] = mine;
#pragma omp barrier
  for (int t = 0; t < thread; t++) {
    before += totals[t];
  }
  return before;
}

static void scan(void) {
#pragma omp parallel
  {
    int first = share_start(N, 0), end = share_start(N, 1), sum = 0;
    for (int i = first; i < end; i++) {
      sum += terms[i];
    }
    sum = total_before(sum);
    for (int i = first; i < end; i++) {
      sums[i] = sum += terms[i];
    }
  }
}

static void filter(void) {
#pragma omp parallel
  {
    int first = share_start(N, 0), end = share_start(N, 1), count = 0;
    for (int i = first; i < end; i++) {
      count += x[i] > 0.5f;
    }
    int at = total_before(count), last = at + count;
    // With no branch to mispredict.
    for (int i = first; at < last; i++) {
      out[at] = x[i];
      at += x[i] > 0.5f;
    }
    if (end == N) {
      kept = last;
    }
  }
}

static void sort(void) {
  radix_sort(KEYS, (Pairs){keys, NULL}, (Pairs){sorted, NULL}, (Pairs){spare, NULL});
}

static void histogram(void) {
  memset(bins, 0, sizeof bins);
#pragma omp parallel for reduction(+ : bins)
  for (int i = 0; i < N; i++) {
    bins[pixels[i]]++;
  }
}

// A tile of the result stays in registers while a strip of `b` stays in the cache.
static void matmul(void) {
  enum { ROWS = 4, COLUMNS = 32 };
#pragma omp parallel for
  for (long left = 0; left < ORDER; left += COLUMNS) {
    float strip[ORDER][COLUMNS];
    for (long k = 0; k < ORDER; k++) {
      memcpy(strip[k], b + k * ORDER + left, sizeof strip[k]);
    }
    for (long top = 0; top < ORDER; top += ROWS) {
      float tile[ROWS][COLUMNS] = {0};
      for (long k = 0; k < ORDER; k++) {
        for (long i = 0; i < ROWS; i++) {
#pragma omp simd
          for (long j = 0; j < COLUMNS; j++) {
            tile[i][j] += a[(top + i) * ORDER + k] * strip[k][j];
          }
        }
      }
      for (long i = 0; i < ROWS; i++) {
        memcpy(out + (top + i) * ORDER + left, tile[i], sizeof tile[i]);
      }
    }
  }
}

// Stockham's, in radix 2. The passes alternate between the halves of `out`, and end in the first.
static void fft(void) {
  const float *re = x, *im = imaginary;
  for (long run = 1, half = 1; run < POINTS; run *= 2, half = !half) {
    float *next_re = out + half * 2 * POINTS, *next_im = next_re + POINTS;
#pragma omp parallel for
    for (long start = 0; start < POINTS / 2; start += run) {
      float c = cosines[start], s = sines[start];
#pragma omp simd
      for (long i = start; i < start + run; i++) {
        long far = i + POINTS / 2, to = i + start;
        float dr = re[i] - re[far], di = im[i] - im[far];
        next_re[to] = re[i] + re[far], next_im[to] = im[i] + im[far];
        next_re[to + run] = dr * c - di * s, next_im[to + run] = dr * s + di * c;
      }
    }
    re = next_re, im = next_im;
  }
}

int main(int argc, char **argv) {
  (void)argc;
  for (int i = 0; i < N; i++) {
    x[i] = uniform(i, 1), terms[i] = (int)(x[i] * 4), pixels[i] = (uint8_t)(x[i] * 256);
  }
  memcpy(keys, x, sizeof keys);
  for (int i = 0; i < CELLS; i++) {
    grid[i] = uniform_cell(i, SIDE, 1);
  }
  for (int i = 0; i < ENTRIES; i++) {
    a[i] = uniform_cell(i, ORDER, 1), b[i] = uniform_cell(i, ORDER, 2);
  }
  for (int i = 0; i < POINTS; i++) {
    imaginary[i] = uniform(i, 2);
  }
  for (int i = 0; i < POINTS / 2; i++) {
    cosines[i] = (float)cos(2 * M_PI * i / POINTS), sines[i] = (float)-sin(2 * M_PI * i / POINTS);
  }
  if (time_row(argv, "c", "stencil", stencil)) {
    PROBE(CELLS, out[at])
  }
  if (time_row(argv, "c", "scan", scan)) {
    PROBE(N, sums[at])
  }
  if (time_row(argv, "c", "filter", filter)) {
    PROBE(kept, out[at])
  }
  if (time_row(argv, "c", "sort", sort)) {
    PROBE(KEYS, float_of(sorted[at]))
  }
  if (time_row(argv, "c", "histogram", histogram)) {
    PROBE(256, bins[at])
  }
  if (time_row(argv, "c", "matmul", matmul)) {
    PROBE(ENTRIES, out[at])
  }
  if (time_row(argv, "c", "fft", fft)) {
    PROBE(POINTS, out[at])
    PROBE(POINTS, out[POINTS + at])
  }
}
