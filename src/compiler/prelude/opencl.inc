#pragma OPENCL FP_CONTRACT OFF
typedef long i64;
typedef ulong u64;
typedef int i32;
typedef uint u32;
typedef short i16;
typedef ushort u16;
typedef char i8;
typedef uchar u8;
#define FUNCTION static
#define OUT_OF_LINE static __attribute__((noinline))
#define GLOBAL __global
#define SHARED __local __attribute__((aligned(16)))
#define IN_SHARED __local
#define RESTRICT restrict
#define MEMORY(type, name) type name, ulong name##_offset
#define OPEN(name) name += name##_offset / sizeof *name
#define GROUP_ID get_group_id(0)
#define LOCAL_ID get_local_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// [double]
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// [atom_]
#if !TAKES_PTX && !defined(cl_khr_int64_extended_atomics)
#error this device has no atomics of 64 bits: use an array of i32, u32 or f32
#endif
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

// [IN_LINE]
// PoCL crashes on a function that is left to use a kernel's local memory.
#define IN_LINE static inline __attribute__((always_inline))

// [ALONG_]
#define GROUP_PLACE get_group_id
#define LOCAL_PLACE get_local_id
#define ALONG_2(place) place(1)
#define ALONG_3(place) place(2)

// [VOTE]
// A vote for is the round's number. Two cells take turns, so that none is written while it is still read.
#define OPEN_VOTES \
  __local i64 votes[2]; \
  i64 vote_round = 0; \
  if (get_local_id(0) + get_local_id(1) + get_local_id(2) == 0) votes[0] = votes[1] = 0; \
  BARRIER
#define VOTE(condition) \
  (vote_round++, (condition) ? votes[vote_round & 1] = vote_round : 0, BARRIER, votes[vote_round & 1] == vote_round)

// [device_fence]
// NVIDIA's mem_fence orders memory only within a group.
FUNCTION void device_fence() {
#if TAKES_PTX
  asm volatile("membar.gl;" ::: "memory");
#endif
  mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// [warp_sync]
FUNCTION void warp_sync() { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

// [warp_agrees]
FUNCTION bool warp_agrees(bool condition) {
  u32 result = condition;
#if TAKES_PTX
  asm volatile("{ .reg .pred p; .reg .b32 lanes; activemask.b32 lanes; setp.ne.u32 p, %1, 0; "
               "vote.sync.all.pred p, p, lanes; selp.u32 %0, 1, 0, p; }"
               : "=r"(result) : "r"((u32)condition));
#endif
  return result;
}

// [NEEDED]
#if TAKES_PTX
#define CLASS_f32 "f"
#define CLASS_f64 "d"
#define NEEDED(kind, value) asm volatile("" ::kind(value))
#else
#define NEEDED(kind, value)
#endif

// [warp_ballot]
FUNCTION u32 warp_ballot(bool condition) {
  u32 result;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; }"
               : "=r"(result) : "r"((u32)condition));
  return result;
}

// [add_at_once_f32]
FUNCTION float add_at_once_f32(GLOBAL float *place, float value) {
  float old;
  asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(place), "f"(value) : "memory");
  return old;
}

// [add_at_once_f64]
#define HAS_DOUBLE_ADDER 1
FUNCTION double add_at_once_f64(GLOBAL double *place, double value) {
  double old;
  asm volatile("atom.global.add.f64 %0, [%1], %2;" : "=d"(old) : "l"(place), "d"(value) : "memory");
  return old;
}

// [peek_count]
FUNCTION u32 peek_count(GLOBAL u32 *count) { return atomic_or(count, 0u); }

// [claim_site]
FUNCTION bool claim_site(GLOBAL u32 *slot, u32 site) { return atomic_cmpxchg(slot, 0u, site) == 0; }

// [add_to_count]
FUNCTION u32 add_to_count(GLOBAL u32 *count, u32 amount) { return atomic_add(count, amount); }

// [set_bits]
FUNCTION u32 set_bits(GLOBAL u32 *word, u32 bits) { return atomic_or(word, bits); }

// [raise_count]
FUNCTION void raise_count(GLOBAL u32 *count, u32 least) { atomic_max(count, least); }

// [bits_of_f32]
FUNCTION u32 bits_of_f32(float x) { return as_uint(x); }

// [bits_of_f64]
FUNCTION i64 bits_of_f64(double x) { return as_long(x); }

// [f32_of_bits]
FUNCTION float f32_of_bits(u32 bits) { return as_float(bits); }

// [f64_of_bits]
FUNCTION double f64_of_bits(i64 bits) { return as_double(bits); }

// [to_integer_T]
FUNCTION i64 to_integer_T(REAL x) { return (i64)(x >= -0x1p63f && x < 0x1p63f ? x : 0); }

// [count_ones]
FUNCTION int count_ones(i64 bits) { return (int)popcount(bits); }

// [ones_in_word]
FUNCTION int ones_in_word(u32 bits) { return (int)popcount(bits); }

// [zeros_in_word]
FUNCTION int zeros_in_word(u32 bits) { return (int)clz(bits); }

// [leading_zeros]
FUNCTION int leading_zeros(i64 bits) { return (int)clz(bits); }

// [high_product]
FUNCTION i64 high_product(i64 a, i64 b) { return mul_hi(a, b); }

// [remainder_T]
FUNCTION REAL remainder_T(REAL a, REAL b) { return fmod(a, b); }

// [scale_T]
FUNCTION REAL scale_T(REAL x, int exponent) { return ldexp(x, clamp(exponent, -4096, 4096)); }

// [shuffle_word]
// Only NVIDIA's devices have warps of more than one lane.
FUNCTION u32 shuffle_word(u32 word, int lane) {
  u32 result;
  asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, 0xffffffff;" : "=r"(result) : "r"(word), "r"(lane));
  return result;
}

// [fast_]
#define fast_divide native_divide
#define fast_root native_sqrt
#define fast_exp native_exp
#define fast_log native_log
#define fast_sin native_sin
#define fast_cos native_cos

