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
#define SHARED __local
#define RESTRICT restrict
#define MEMORY(type, name) type name, ulong name##_offset
#define OPEN(name) name += name##_offset / sizeof *name
#define GROUP_ID get_group_id(0)
#define LOCAL_ID get_local_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// [double]
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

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

