// Goes before a hand-written program, to have the compiler write its kernels' parameters into the PTX.
// The numbers are those of Space and ScalarType in runtime/programs/signatures.h.
struct __half;
struct __half2;
namespace luagpu_probe {
template <int scalar_, int lanes_> struct Is { enum { scalar = scalar_, lanes = lanes_ }; };
template <class T, bool = __is_enum(T)> struct Kind : Is<0, 1> {};
template <class T> struct Kind<T, true> : Kind<__underlying_type(T)> {};
#define LUAGPU_KIND(type, scalar, lanes) template <> struct Kind<type> : Is<scalar, lanes> {};
#define LUAGPU_FAMILY(type, prefix, scalar) LUAGPU_KIND(type, scalar, 1) LUAGPU_KIND(prefix##1, scalar, 1) \
  LUAGPU_KIND(prefix##2, scalar, 2) LUAGPU_KIND(prefix##3, scalar, 3) LUAGPU_KIND(prefix##4, scalar, 4)
#define LUAGPU_ALIGNED(prefix, scalar) LUAGPU_KIND(prefix##4_16a, scalar, 4) LUAGPU_KIND(prefix##4_32a, scalar, 4)
LUAGPU_FAMILY(signed char, char, 1)
LUAGPU_FAMILY(unsigned char, uchar, 2)
LUAGPU_FAMILY(short, short, 3)
LUAGPU_FAMILY(unsigned short, ushort, 4)
LUAGPU_FAMILY(int, int, 5)
LUAGPU_FAMILY(unsigned, uint, 6)
LUAGPU_FAMILY(long, long, 7)
LUAGPU_FAMILY(unsigned long, ulong, 8)
LUAGPU_FAMILY(long long, longlong, 7)
LUAGPU_FAMILY(unsigned long long, ulonglong, 8)
LUAGPU_FAMILY(float, float, 10)
LUAGPU_FAMILY(double, double, 11)
#if __CUDACC_VER_MAJOR__ >= 13
LUAGPU_ALIGNED(long, 7)
LUAGPU_ALIGNED(ulong, 8)
LUAGPU_ALIGNED(longlong, 7)
LUAGPU_ALIGNED(ulonglong, 8)
LUAGPU_ALIGNED(double, 11)
#endif
LUAGPU_KIND(char, (char)-1 < 0 ? 1 : 2, 1)
LUAGPU_KIND(dim3, 6, 3)
LUAGPU_KIND(__half, 9, 1)
LUAGPU_KIND(__half2, 9, 2)
LUAGPU_KIND(bool, 12, 1)

template <class T, class = void> struct Size { enum { bytes = 0, alignment = 0 }; };
template <class T> struct Size<T, decltype(void(sizeof(T)))> { enum { bytes = sizeof(T), alignment = alignof(T) }; };

template <class T, int space_, int is_const_> struct Facts : Kind<T>, Size<T> {
  enum { space = space_, is_const = is_const_ };
};
template <class T> struct Parameter : Facts<T, 0, 0> {};
template <class T> struct Parameter<T &> : Facts<char, 3, 0> {};
template <class T> struct Parameter<T *> : Facts<T, 1, 0> {};
template <class T> struct Parameter<const T *> : Facts<T, 1, 1> {};
template <class T> struct Parameter<volatile T *> : Facts<T, 1, 0> {};
template <class T> struct Parameter<const volatile T *> : Facts<T, 1, 1> {};
template <class T> struct Parameter<T *__restrict__> : Parameter<T *> {};

template <class P> __device__ __forceinline__ void note() {
  asm volatile("// luagpu_parameter %0 %1 %2 %3 %4 %5" ::"n"((int)P::space), "n"((int)P::is_const),
               "n"((int)P::scalar), "n"((int)P::lanes), "n"((int)P::bytes), "n"((int)P::alignment));
}
template <int number, class... T> __device__ __forceinline__ void luagpu_describe(void (*)(T...)) {
  asm volatile("// luagpu_kernel %0" ::"n"(number));
  (note<Parameter<T>>(), ...);
}
}
