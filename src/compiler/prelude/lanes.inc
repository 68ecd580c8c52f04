// [LANES]
#define VECTOR(type) typedef type type##s __attribute__((ext_vector_type(LANES)))
VECTOR(float); VECTOR(i64); VECTOR(u64); VECTOR(i32); VECTOR(u32); VECTOR(i16); VECTOR(u16); VECTOR(i8); VECTOR(u8);
#define ELEMENT(type) __typeof__(((type)0).s0)
#define CAST(lanes, type) __builtin_convertvector(lanes, type)
#define BITS(lanes, type) __builtin_astype(lanes, type)
#define SAME(type, value) ((type)((ELEMENT(type))(value)))
#define EIGHT(f, a, b) f(a, b, 0), f(a, b, 1), f(a, b, 2), f(a, b, 3), f(a, b, 4), f(a, b, 5), f(a, b, 6), f(a, b, 7)
#if LANES == 8
#define ALL(f, a, b) EIGHT(f, a, b)
#else
#define ALL(f, a, b) EIGHT(f, a, b), f(a, b, 8), f(a, b, 9), f(a, b, 10), f(a, b, 11), f(a, b, 12), f(a, b, 13), \
  f(a, b, 14), f(a, b, 15)
#endif
#define NUMBER_OF(a, b, lane) lane
#define CONSECUTIVE(type, first) (SAME(type, first) + (type)(ALL(NUMBER_OF, , )))
#define ELEMENT_AT(memory, offsets, lane) memory[offsets[lane]]
#define GATHER(type, memory, offsets) (type)(ALL(ELEMENT_AT, memory, offsets))
#define SIDE_BY_SIDE(type, first) ((GLOBAL struct __attribute__((packed, may_alias)) { type all; } *)(first))->all
#define LOAD_CONSECUTIVE(type, stored, first, step) CAST(SIDE_BY_SIDE(stored, first), type)
#define STEPS_ON(first, step, lane) first[step * lane]
#define LOAD_SPACED(type, stored, first, step) (step == 1 ? LOAD_CONSECUTIVE(type, stored, first, 1) \
  : step == 0 ? SAME(type, *first) : (type)(ALL(STEPS_ON, first, step)))
#define EACH_LANE for (int lane = 0; lane < LANES; lane++)
#define LANE(lanes) ((__typeof__(lanes.s0) *)&lanes)[lane]
// PoCL's own any and floor take many instructions where these take one.
#if __has_builtin(__builtin_reduce_or) && !defined(__SPIR__)
#define ANY(mask) __builtin_reduce_or((mask) < 0)
#define WHOLE(rounding, lanes) __builtin_elementwise_##rounding(lanes)
#else
#define ANY(mask) any(mask)
#define WHOLE(rounding, lanes) rounding(lanes)
#endif

// [doubles]
VECTOR(double);

// [lanes_below]
// With a modest step and limit, the lanes between the ends cannot have wrapped round.
FUNCTION bool lanes_below(u64 first, u64 step, i64 limit) {
  return (first < limit) & (first + step * (LANES - 1) < limit) & (limit >= 0) & (step + (1U << 31) < 1UL << 32);
}

// [lanes_shift]
FUNCTION u64s lanes_shift(u64s a, u64s count) { return count < 64 ? a << count : -count < 64 ? a >> -count : 0; }

// [lanes_remainder_T]
// If the quotient is right, the fused step is exact; if it is wrong, the rest is too large or of the wrong sign.
FUNCTION REALs lanes_remainder_T(REALs a, REALs b) {
  REALs size = fabs(b), rest = fma(-WHOLE(trunc, fabs(a) / size), size, fabs(a));
  if (!ANY(~(rest >= 0 & rest < size))) return copysign(rest, a);
  REALs dividends = a, divisors = b;
#pragma nounroll
  EACH_LANE LANE(dividends) = remainder_T(LANE(dividends), LANE(divisors));
  return dividends;
}

// [lanes_modulo_T]
FUNCTION REALs lanes_modulo_T(REALs a, REALs b) {
  REALs rest = lanes_remainder_T(a, b);
  return (rest > 0 & b < 0) | (rest < 0 & b > 0) ? rest + b : rest;
}
