typedef long long i64;
typedef unsigned long long u64;
typedef int i32;
typedef unsigned u32;
typedef short i16;
typedef unsigned short u16;
typedef signed char i8;
typedef unsigned char u8;
#define FUNCTION static __device__
#define OUT_OF_LINE static __device__ __noinline__
#define GLOBAL
#define RESTRICT __restrict__
#define MEMORY(type, name) type name
#define OPEN(name)
#define GROUP_ID blockIdx.x
#define LOCAL_ID threadIdx.x
#define BARRIER __syncthreads()

// [SHARED]
#define SHARED __shared__ __align__(16)
#define IN_SHARED

// [IN_LINE]
#define IN_LINE FUNCTION

// [ALONG_]
#define GROUP_PLACE blockIdx
#define LOCAL_PLACE threadIdx
#define ALONG_2(place) place.y
#define ALONG_3(place) place.z

// [VOTE]
#define OPEN_VOTES
#define VOTE(condition) (__syncthreads_or(condition) != 0)

// [device_fence]
FUNCTION void device_fence() { __threadfence(); }

// [warp_sync]
FUNCTION void warp_sync() { __syncwarp(); }

// [warp_agrees]
FUNCTION bool warp_agrees(bool condition) { return __all_sync(__activemask(), condition); }

// [NEEDED]
#define CLASS_f32 "f"
#define CLASS_f64 "d"
#define NEEDED(kind, value) asm volatile("" ::kind(value))

// [warp_ballot]
FUNCTION u32 warp_ballot(bool condition) { return __ballot_sync(0xffffffff, condition); }

// [add_at_once_f32]
FUNCTION float add_at_once_f32(float *place, float value) { return atomicAdd(place, value); }

// [add_at_once_f64]
#define HAS_DOUBLE_ADDER (__CUDA_ARCH__ >= 600)
FUNCTION double add_at_once_f64(double *place, double value) {
#if HAS_DOUBLE_ADDER
  value = atomicAdd(place, value);
#endif
  return value;
}

// [peek_count]
FUNCTION u32 peek_count(u32 *count) { return *(volatile u32 *)count; }

// [claim_site]
FUNCTION bool claim_site(u32 *slot, u32 site) { return atomicCAS(slot, 0, site) == 0; }

// [add_to_count]
FUNCTION u32 add_to_count(u32 *count, u32 amount) { return atomicAdd(count, amount); }

// [set_bits]
FUNCTION u32 set_bits(u32 *word, u32 bits) { return atomicOr(word, bits); }

// [raise_count]
FUNCTION void raise_count(u32 *count, u32 least) {
  if (*count < least) atomicMax(count, least);
}

// [bits_of_f32]
FUNCTION u32 bits_of_f32(float x) { return __float_as_uint(x); }

// [bits_of_f64]
FUNCTION i64 bits_of_f64(double x) { return __double_as_longlong(x); }

// [f32_of_bits]
FUNCTION float f32_of_bits(u32 bits) { return __uint_as_float(bits); }

// [f64_of_bits]
FUNCTION double f64_of_bits(i64 bits) { return __longlong_as_double(bits); }

// [to_integer_f32]
FUNCTION i64 to_integer_f32(float x) { return __float2ll_rz(x); }

// [to_integer_f64]
FUNCTION i64 to_integer_f64(double x) { return __double2ll_rz(x); }

// [count_ones]
FUNCTION int count_ones(i64 bits) { return __popcll((u64)bits); }

// [ones_in_word]
FUNCTION int ones_in_word(u32 bits) { return __popc(bits); }

// [zeros_in_word]
FUNCTION int zeros_in_word(u32 bits) { return __clz((int)bits); }

// [leading_zeros]
FUNCTION int leading_zeros(i64 bits) { return __clzll(bits); }

// [high_product]
FUNCTION i64 high_product(i64 a, i64 b) { return __mul64hi(a, b); }

// [remainder_T]
FUNCTION REAL remainder_T(REAL a, REAL b) { return fmod(a, b); }

// [scale_T]
FUNCTION REAL scale_T(REAL x, int exponent) { return ldexp(x, max(-4096, min(exponent, 4096))); }

// [shuffle_word]
FUNCTION u32 shuffle_word(u32 word, int lane) { return __shfl_sync(0xffffffff, word, lane); }

// [fast_]
FUNCTION float fast_divide(float a, float b) {
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
  return a * inverse;
}
FUNCTION float fast_root(float x) {
  float root;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
  return root;
}
#define fast_exp __expf
#define fast_log __logf
#define fast_sin __sinf
#define fast_cos __cosf

