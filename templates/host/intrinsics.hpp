// CUDA's arithmetic, conversion and integer intrinsics, for the host device.
#pragma once

#include "templates/base.cuh"

#ifndef __CUDA_ARCH__

//: KGEN_EACH_ROUNDING
// The values of <fenv.h>'s FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD and FE_DOWNWARD.
#if defined(__x86_64__)
enum { kgen_rn = 0, kgen_rz = 0xc00, kgen_ru = 0x800, kgen_rd = 0x400 };
#elif defined(__aarch64__)
enum { kgen_rn = 0, kgen_rz = 0xc00000, kgen_ru = 0x400000, kgen_rd = 0x800000 };
#else
#error "the intrinsics with a rounding mode are GPU only on this processor"
#endif
int kgen_set_rounding(int mode) asm("fesetround");

// `volatile` keeps the operation between the two calls, and `noinline` keeps other arithmetic out.
template <class Result, class... T>
__attribute__((noinline)) Result kgen_in_mode(int mode, Result (*operation)(T...),
                                              volatile T... x) {
  kgen_set_rounding(mode);
  const volatile Result result = operation(x...);
  kgen_set_rounding(kgen_rn);
  return result;
}

template <class Result, class... T>
constexpr auto kgen_with_mode(int mode, Result (*operation)(T...)) {
  return [=](T... x) { return kgen_in_mode<Result, T...>(mode, operation, x...); };
}

// Defines name_rn, name_rz, name_ru and name_rd.
#define KGEN_EACH_ROUNDING(name, parameters, formula)            \
  inline auto name##_rn parameters {                             \
    return formula;                                              \
  }                                                              \
  constexpr auto name##_rz = kgen_with_mode(kgen_rz, name##_rn); \
  constexpr auto name##_ru = kgen_with_mode(kgen_ru, name##_rn); \
  constexpr auto name##_rd = kgen_with_mode(kgen_rd, name##_rn);

//: __fadd_rn __fadd_rz __fadd_ru __fadd_rd
KGEN_EACH_ROUNDING(__fadd, (float a, float b), a + b)
//: __fsub_rn __fsub_rz __fsub_ru __fsub_rd
KGEN_EACH_ROUNDING(__fsub, (float a, float b), a - b)
//: __fmul_rn __fmul_rz __fmul_ru __fmul_rd
KGEN_EACH_ROUNDING(__fmul, (float a, float b), a* b)
//: __fdiv_rn __fdiv_rz __fdiv_ru __fdiv_rd
KGEN_EACH_ROUNDING(__fdiv, (float a, float b), a / b)
//: __frcp_rn __frcp_rz __frcp_ru __frcp_rd
KGEN_EACH_ROUNDING(__frcp, (float a), 1 / a)
//: __fsqrt_rn __fsqrt_rz __fsqrt_ru __fsqrt_rd
KGEN_EACH_ROUNDING(__fsqrt, (float a), sqrtf(a))
//: __dadd_rn __dadd_rz __dadd_ru __dadd_rd
KGEN_EACH_ROUNDING(__dadd, (double a, double b), a + b)
//: __dsub_rn __dsub_rz __dsub_ru __dsub_rd
KGEN_EACH_ROUNDING(__dsub, (double a, double b), a - b)
//: __dmul_rn __dmul_rz __dmul_ru __dmul_rd
KGEN_EACH_ROUNDING(__dmul, (double a, double b), a* b)
//: __ddiv_rn __ddiv_rz __ddiv_ru __ddiv_rd
KGEN_EACH_ROUNDING(__ddiv, (double a, double b), a / b)
//: __drcp_rn __drcp_rz __drcp_ru __drcp_rd
KGEN_EACH_ROUNDING(__drcp, (double a), 1 / a)
//: __dsqrt_rn __dsqrt_rz __dsqrt_ru __dsqrt_rd
KGEN_EACH_ROUNDING(__dsqrt, (double a), sqrt(a))
//: __fmaf_rn __fmaf_rz __fmaf_ru __fmaf_rd
KGEN_EACH_ROUNDING(__fmaf, (float a, float b, float c), fmaf(a, b, c))
//: __fmaf_ieee_rn __fmaf_ieee_rz __fmaf_ieee_ru __fmaf_ieee_rd
KGEN_EACH_ROUNDING(__fmaf_ieee, (float a, float b, float c), fmaf(a, b, c))
//: __fma_rn __fma_rz __fma_ru __fma_rd
KGEN_EACH_ROUNDING(__fma, (double a, double b, double c), fma(a, b, c))
//: __double2float_rn __double2float_rz __double2float_ru __double2float_rd
KGEN_EACH_ROUNDING(__double2float, (double a), float(a))

//: kgen_to_float
// A long double holds any integer exactly, so the one rounding is in the current mode.
template <class Float>
Float kgen_to_float(volatile long double x) {
  return Float(x);
}

//: __int2float_rn __int2float_rz __int2float_ru __int2float_rd
KGEN_EACH_ROUNDING(__int2float, (int a), kgen_to_float<float>(a))
//: __uint2float_rn __uint2float_rz __uint2float_ru __uint2float_rd
KGEN_EACH_ROUNDING(__uint2float, (kgen::u32 a), kgen_to_float<float>(a))
//: __ll2float_rn __ll2float_rz __ll2float_ru __ll2float_rd
KGEN_EACH_ROUNDING(__ll2float, (kgen::i64 a), kgen_to_float<float>(a))
//: __ull2float_rn __ull2float_rz __ull2float_ru __ull2float_rd
KGEN_EACH_ROUNDING(__ull2float, (kgen::u64 a), kgen_to_float<float>(a))
//: __ll2double_rn __ll2double_rz __ll2double_ru __ll2double_rd
KGEN_EACH_ROUNDING(__ll2double, (kgen::i64 a), kgen_to_float<double>(a))
//: __ull2double_rn __ull2double_rz __ull2double_ru __ull2double_rd
KGEN_EACH_ROUNDING(__ull2double, (kgen::u64 a), kgen_to_float<double>(a))

//: __int2double_rn __uint2double_rn
inline double __int2double_rn(int a) {
  return a;
}
inline double __uint2double_rn(unsigned a) {
  return a;
}

//: KGEN_TO_INTEGER
// As PTX's `cvt`: it saturates, and NaN gives 0 from f32 to 32 bits but otherwise 0x80...0.
template <class To, class From>
To kgen_to_integer(From whole) {
  constexpr To kTopBit = To(1ull << (8 * sizeof(To) - 1));
  constexpr To kMin = kTopBit < 0 ? kTopBit : 0, kMax = ~kMin;
  if (whole != whole) return sizeof(To) == 4 && sizeof(From) == 4 ? 0 : kTopBit;
  return whole <= From(kMin) ? kMin : whole >= From(kMax) ? kMax : To(whole);
}

#define KGEN_TO_INTEGER(name, From, To)                   \
  inline To name##_rn(From a) {                           \
    return kgen_to_integer<To>(From(__builtin_rint(a)));  \
  }                                                       \
  inline To name##_rz(From a) {                           \
    return kgen_to_integer<To>(From(__builtin_trunc(a))); \
  }                                                       \
  inline To name##_ru(From a) {                           \
    return kgen_to_integer<To>(From(__builtin_ceil(a)));  \
  }                                                       \
  inline To name##_rd(From a) {                           \
    return kgen_to_integer<To>(From(__builtin_floor(a))); \
  }

//: __float2int_rn __float2int_rz __float2int_ru __float2int_rd
KGEN_TO_INTEGER(__float2int, float, int)
//: __float2uint_rn __float2uint_rz __float2uint_ru __float2uint_rd
KGEN_TO_INTEGER(__float2uint, float, kgen::u32)
//: __float2ll_rn __float2ll_rz __float2ll_ru __float2ll_rd
KGEN_TO_INTEGER(__float2ll, float, kgen::i64)
//: __float2ull_rn __float2ull_rz __float2ull_ru __float2ull_rd
KGEN_TO_INTEGER(__float2ull, float, kgen::u64)
//: __double2int_rn __double2int_rz __double2int_ru __double2int_rd
KGEN_TO_INTEGER(__double2int, double, int)
//: __double2uint_rn __double2uint_rz __double2uint_ru __double2uint_rd
KGEN_TO_INTEGER(__double2uint, double, kgen::u32)
//: __double2ll_rn __double2ll_rz __double2ll_ru __double2ll_rd
KGEN_TO_INTEGER(__double2ll, double, kgen::i64)
//: __double2ull_rn __double2ull_rz __double2ull_ru __double2ull_rd
KGEN_TO_INTEGER(__double2ull, double, kgen::u64)

//: __frsqrt_rn __saturatef
inline float __frsqrt_rn(float x) {
  return float(1 / __builtin_sqrtl(x));
}
inline float __saturatef(float x) {
  return x > 1 ? 1 : x > 0 ? x : 0;
}

//: __exp10f __log10f __tanhf __sincosf
inline float __exp10f(float x) {
  return exp10f(x);
}
inline float __log10f(float x) {
  return log10f(x);
}
inline float __tanhf(float x) {
  return tanhf(x);
}
inline void __sincosf(float x, float* sine, float* cosine) {
  sincosf(x, sine, cosine);
}

//: __double2hiint __double2loint __hiloint2double
inline int __double2hiint(double x) {
  return int(__double_as_longlong(x) >> 32);
}
inline int __double2loint(double x) {
  return int(__double_as_longlong(x));
}
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(kgen::u64(high) << 32 | unsigned(low));
}

//: __popc __popcll __clz __clzll __ffs __ffsll
inline int __popc(unsigned x) {
  return __builtin_popcount(x);
}
inline int __popcll(kgen::u64 x) {
  return __builtin_popcountll(x);
}
inline int __clz(int x) {
  return x == 0 ? 32 : __builtin_clz(x);
}
inline int __clzll(kgen::i64 x) {
  return x == 0 ? 64 : __builtin_clzll(x);
}
inline int __ffs(int x) {
  return __builtin_ffs(x);
}
inline int __ffsll(kgen::i64 x) {
  return __builtin_ffsll(x);
}

//: __fns
// The position of the |offset|-th set bit, counting from bit `base`: up if offset > 0, else down.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && mask >> base & 1 ? base : ~0u;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if (mask >> bit & 1 && (offset -= step) == 0) return bit;
  }
  return ~0u;
}

//: __brev __brevll
inline kgen::u64 __brevll(kgen::u64 x) {
  kgen::u64 reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) {
  return unsigned(__brevll(x) >> 32);
}

//: __byte_perm
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const kgen::u64 bytes = kgen::u64(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

//: __nv_bswap16 __nv_bswap32 __nv_bswap64
inline kgen::u16 __nv_bswap16(kgen::u16 x) {
  return __builtin_bswap16(x);
}
inline kgen::u32 __nv_bswap32(kgen::u32 x) {
  return __builtin_bswap32(x);
}
inline kgen::u64 __nv_bswap64(kgen::u64 x) {
  return __builtin_bswap64(x);
}

//: __funnelshift_l __funnelshift_lc __funnelshift_r __funnelshift_rc
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return unsigned((kgen::u64(high) << 32 | low) << (shift < 32 ? shift : 32) >> 32);
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return unsigned((kgen::u64(high) << 32 | low) >> (shift < 32 ? shift : 32));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

//: __mulhi __umulhi __mul64hi __umul64hi __mul24 __umul24
inline int __mulhi(int a, int b) {
  return int(kgen::i64(a) * b >> 32);
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return kgen::mul_high(a, b);
}
inline kgen::i64 __mul64hi(kgen::i64 a, kgen::i64 b) {
  return kgen::i64(__int128_t(a) * b >> 64);
}
inline kgen::u64 __umul64hi(kgen::u64 a, kgen::u64 b) {
  return kgen::mul_high(a, b);
}
inline int __mul24(int a, int b) {
  return (int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8);
}
inline unsigned __umul24(unsigned a, unsigned b) {
  return (a & 0xffffff) * (b & 0xffffff);
}

//: __hadd __rhadd __uhadd __urhadd __sad __usad
inline int __hadd(int a, int b) {
  return int((kgen::i64(a) + b) >> 1);
}
inline int __rhadd(int a, int b) {
  return int((kgen::i64(a) + b + 1) >> 1);
}
inline unsigned __uhadd(unsigned a, unsigned b) {
  return unsigned((kgen::u64(a) + b) >> 1);
}
inline unsigned __urhadd(unsigned a, unsigned b) {
  return unsigned((kgen::u64(a) + b + 1) >> 1);
}
inline unsigned __sad(int a, int b, unsigned c) {
  return c + (a > b ? unsigned(a) - b : unsigned(b) - a);
}
inline unsigned __usad(unsigned a, unsigned b, unsigned c) {
  return c + (a > b ? a - b : b - a);
}

//: __ldg
template <class T>
T __ldg(const T* address) {
  return *address;
}

//:
#endif
