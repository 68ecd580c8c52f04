// [text_word]
FUNCTION i64 text_word(GLOBAL const u8 *text, i64 length) {
  u64 word = 0;
  for (int i = 0; i < 8 && i < length; i++) word |= (u64)text[i] << (56 - 8 * i);
  return (i64)word;
}

// [text_order]
FUNCTION int text_order(GLOBAL const u8 *a, i64 a_length, GLOBAL const u8 *b, i64 b_length) {
  for (i64 i = 0; i < a_length && i < b_length; i++) {
    if (a[i] != b[i]) return a[i] - b[i];
  }
  return (a_length > b_length) - (a_length < b_length);
}

// [floor_divide]
FUNCTION i64 floor_divide(i64 a, i64 b) {
  if (b == -1) return (i64)(0 - (u64)a);
  i64 quotient = a / b;
  return quotient - ((a ^ b) < 0 && quotient * b != a);
}

// [divide_by_inverse]
// Exact where the dividend and the divisor are below 2^31, and the inverse is 2^63 over the divisor, rounded up.
FUNCTION int divide_by_inverse(u32 a, u64 inverse) {
  return (int)(((u64)a * (u32)(inverse >> 32) + ((u64)a * (u32)inverse >> 32)) >> 31);
}

// [floor_modulo]
FUNCTION i64 floor_modulo(i64 a, i64 b) {
  if (b == -1) return 0;
  i64 rest = a % b;
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

// [floor_mod_T]
FUNCTION REAL floor_mod_T(REAL a, REAL b) {
  REAL rest = remainder_T(a, b);
  return (rest > 0 ? b < 0 : rest < 0 && b > 0) ? rest + b : rest;
}

// [shift_left]
FUNCTION i64 shift_left(i64 a, i64 count) {
  if (count <= -64 || count >= 64) return 0;
  return (i64)(count >= 0 ? (u64)a << count : (u64)a >> -count);
}

// [excess_T]
FUNCTION i64 excess_T(i64 a) {
  REAL rounded = (REAL)a;
  return (i64)((u64)a - (rounded >= 0x1p63f ? (u64)1 << 63 : (u64)(i64)rounded));
}

// [exponent_T]
FUNCTION int exponent_T(REAL x) { return x == 0 || x - x != 0 ? 0 : ilogb(x) + 1; }

// [exact_log2_T]
// Programs floor these logarithms, so the powers of the base must come out whole, as they do in Lua.
FUNCTION REAL exact_log2_T(REAL x) {
  int exponent = exponent_T(x) - 1;
  return scale_T(x, -exponent) == 1 ? (REAL)exponent : log2(x);
}

// [whole_power_T]
// A power of a whole number, if it is small enough to be exact; else 0.
FUNCTION REAL whole_power_T(REAL base, REAL exponent) {
  if (!(base == floor(base) && exponent == floor(exponent) && exponent >= 0 && exponent <= 64)) return 0;
  REAL result = 1, error = 0;
  for (int count = (int)exponent; count > 0; count--) {
    REAL product = result * base;
    error += fabs(fma(result, base, -product));
    result = product;
  }
  return error == 0 ? result : 0;
}

// [exact_log10_T]
FUNCTION REAL exact_log10_T(REAL x) {
  REAL result = log10(x), whole = rint(result);
  return result != whole && fabs(result - whole) < 0x1p-16f && whole_power_T(10, whole) == x ? whole : result;
}

// [power_T]
// Programs use 2^k, 10^k and a square's ^0.5 as exact integers, which they are in Lua.
FUNCTION REAL power_T(REAL base, REAL exponent) {
  if (exponent == 0.5f && base > 0) return sqrt(base);
  if (base == 2 && exponent == floor(exponent) && fabs(exponent) < 4096) return scale_T(1, (int)exponent);
  REAL exact = whole_power_T(base, exponent);
  return exact != 0 ? exact : pow(base, exponent);
}

// [cube_root_T]
// The root of a perfect cube comes out whole, as it does on the host.
FUNCTION REAL cube_root_T(REAL x) {
  REAL root = cbrt(x), whole = rint(root);
  return whole * whole * whole == x ? whole : root;
}

// [warp_match]
// NVIDIA's own instruction is slow when many lanes differ, and its compiler makes twice as much of this in C.
// ptxas runs out of predicates if it finds more than a few bits of one word tested, so each four are shifted down.
FUNCTION u32 lanes_alike(u32 word, int bit) {
  u32 lanes;
  asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
               "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
               : "=r"(lanes) : "r"(word >> (bit & ~3)), "r"(1u << (bit & 3)));
  return lanes;
}
FUNCTION u32 warp_match(u32 word, int bits) {
  u32 lanes = bits % 2 ? lanes_alike(word, 0) : 0xffffffff;
#pragma unroll
  for (int bit = bits % 2; bit < bits; bit += 2) {
    u32 low = lanes_alike(word, bit), high = lanes_alike(word, bit + 1);
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(lanes) : "r"(low), "r"(high));
  }
  return lanes;
}

// [shuffle_integer]
FUNCTION i64 shuffle_integer(i64 value, int lane) {
  u64 high = shuffle_word((u32)((u64)value >> 32), lane);
  return (i64)(high << 32 | shuffle_word((u32)value, lane));
}

// [shuffle_f32]
FUNCTION float shuffle_f32(float value, int lane) { return f32_of_bits(shuffle_word(bits_of_f32(value), lane)); }

// [shuffle_f64]
FUNCTION double shuffle_f64(double value, int lane) { return f64_of_bits(shuffle_integer(bits_of_f64(value), lane)); }

