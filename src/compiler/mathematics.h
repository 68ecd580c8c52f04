// The device library's mathematics on the host: for plain Lua, and for folding constants.
#ifndef LUAGPU_MATHEMATICS_H
#define LUAGPU_MATHEMATICS_H

#include <math.h>
#include <stdint.h>

static inline double reciprocal_root(double x) {
  return 1 / sqrt(x);
}

// The C library's can miss the root of a perfect cube.
static inline double cube_root(double x) {
  double root = cbrt(x), whole = rint(root);
  return whole * whole * whole == x ? whole : root;
}

// C11's lgamma writes a global. Unix libraries have this, but hide it from C11.
double lgamma_r(double x, int *sign);

static inline double log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

static inline int count_ones(int64_t bits) {
  return __builtin_popcountll((uint64_t)bits);
}

static inline int leading_zeros(int64_t bits) {
  return bits ? __builtin_clzll((uint64_t)bits) : 64;
}

static inline int trailing_zeros(int64_t bits) {
  return bits ? __builtin_ctzll((uint64_t)bits) : 64;
}

static inline int64_t high_product(int64_t a, int64_t b) {
  return (int64_t)(__extension__((unsigned __int128)((__int128)a * b) >> 64));
}

#endif
