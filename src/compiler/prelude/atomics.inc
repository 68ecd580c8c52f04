// What the functions of emit/atomic.c are made of.

// [SWAP_UNTIL_STILL]
// Replaces the float at `place` by `result`. Even the first read is a swap, so that it is atomic.
#define SWAP_UNTIL_STILL(swap, space, word, type, to_bits, from_bits, result) \
  for (word seen = swap((space word *)place, (word)0, (word)0);;) { \
    type old = from_bits(seen); \
    word wanted = (word)to_bits(result); \
    word found = wanted == seen ? seen : swap((space word *)place, seen, wanted); \
    if (found == seen) return old; \
    seen = found; \
  }

// [ADD_AT_ONCE_f32]
// The instruction flushes denormals, which cannot matter beside a value of this size.
#define ADD_AT_ONCE_f32 if (!(fabs(value) < 0x1p-96f)) return add_at_once_f32(place, value);

// [ADD_AT_ONCE_f64]
#define ADD_AT_ONCE_f64 if (HAS_DOUBLE_ADDER) return add_at_once_f64(place, value);
