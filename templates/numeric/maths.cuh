// The maths library, overloaded so that floats stay floats and integers become floats.
#pragma once

#include "templates/host/math_functions.hpp"
#include "templates/numeric/casts.cuh"
#include "templates/numeric/constants.cuh"
#include "templates/numeric/promotion.cuh"

namespace kgen::language {

//: cast
// Converts to a dtype and widens again: cast<f16>(x) is a float that f16 holds exactly.
template <class Dtype, class T>
__device__ Read<Dtype> cast(T x) {
  return read(convert<Dtype>(x));
}

//: private DefaultFloat with KGEN_HAS_F64
// Beside an f64 operand, `x / sqrt(n)` must not lose half its digits because n is an integer.
#ifdef KGEN_HAS_F64
using DefaultFloat = double;
#else
//: private DefaultFloat
using DefaultFloat = float;
//: private DefaultFloat with KGEN_HAS_F64
#endif

//: private KGEN_UNARY
#define KGEN_UNARY(name)                    \
  __device__ inline float name(float x) {   \
    return ::name##f(x);                    \
  }                                         \
  __device__ inline double name(double x) { \
    return ::name(x);                       \
  }                                         \
  template <class T>                        \
  __device__ DefaultFloat name(T x) {       \
    return name(DefaultFloat(x));           \
  }

//: private KGEN_BINARY
#define KGEN_BINARY(name)                               \
  template <class A, class B, class F = Floating<A, B>> \
  __device__ F name(A a, B b) {                         \
    if constexpr (sizeof(F) == 4) {                     \
      return ::name##f(a, b);                           \
    } else {                                            \
      return ::name(F(a), F(b));                        \
    }                                                   \
  }

//: acos
KGEN_UNARY(acos)
//: acosh
KGEN_UNARY(acosh)
//: asin
KGEN_UNARY(asin)
//: asinh
KGEN_UNARY(asinh)
//: atan
KGEN_UNARY(atan)
//: atanh
KGEN_UNARY(atanh)
//: cbrt
KGEN_UNARY(cbrt)
//: cos
KGEN_UNARY(cos)
//: cosh
KGEN_UNARY(cosh)
//: erf
KGEN_UNARY(erf)
//: erfc
KGEN_UNARY(erfc)
//: exp
KGEN_UNARY(exp)
//: exp10
KGEN_UNARY(exp10)
//: exp2
KGEN_UNARY(exp2)
//: expm1
KGEN_UNARY(expm1)
//: fabs
KGEN_UNARY(fabs)
//: lgamma
KGEN_UNARY(lgamma)
//: log
KGEN_UNARY(log)
//: log10
KGEN_UNARY(log10)
//: log1p
KGEN_UNARY(log1p)
//: log2
KGEN_UNARY(log2)
//: nearbyint
KGEN_UNARY(nearbyint)
//: rint
KGEN_UNARY(rint)
//: rsqrt
KGEN_UNARY(rsqrt)
//: sin
KGEN_UNARY(sin)
//: sinh
KGEN_UNARY(sinh)
//: sqrt
KGEN_UNARY(sqrt)
//: tan
KGEN_UNARY(tan)
//: tanh
KGEN_UNARY(tanh)
//: tgamma
KGEN_UNARY(tgamma)

//: cospi
KGEN_UNARY(cospi)
//: cyl_bessel_i0
KGEN_UNARY(cyl_bessel_i0)
//: cyl_bessel_i1
KGEN_UNARY(cyl_bessel_i1)
//: erfcinv
KGEN_UNARY(erfcinv)
//: erfcx
KGEN_UNARY(erfcx)
//: erfinv
KGEN_UNARY(erfinv)
//: j0(
KGEN_UNARY(j0)
//: j1(
KGEN_UNARY(j1)
//: logb
KGEN_UNARY(logb)
//: normcdf
KGEN_UNARY(normcdf)
//: normcdfinv
KGEN_UNARY(normcdfinv)
//: rcbrt
KGEN_UNARY(rcbrt)
//: sinpi
KGEN_UNARY(sinpi)
//: y0(
KGEN_UNARY(y0)
//: y1(
KGEN_UNARY(y1)

//: atan2
KGEN_BINARY(atan2)
//: copysign
KGEN_BINARY(copysign)
//: fdim
KGEN_BINARY(fdim)
//: fmax
KGEN_BINARY(fmax)
//: fmin
KGEN_BINARY(fmin)
//: fmod
KGEN_BINARY(fmod)
//: hypot
KGEN_BINARY(hypot)
//: nextafter
KGEN_BINARY(nextafter)

//: fma
template <class A, class B, class C, class F = Floating<Floating<A, B>, C>>
__device__ F fma(A a, B b, C c) {
  if constexpr (sizeof(F) == 4) {
    return ::fmaf(a, b, c);
  } else {
    return ::fma(F(a), F(b), F(c));
  }
}

//: ldexp
__device__ inline float ldexp(float x, int exponent) {
  return ::ldexpf(x, exponent);
}
template <class T>
__device__ Floating<T> ldexp(T x, int exponent) {
  return Floating<T>(::ldexp(double(x), exponent));
}

//: frexp
__device__ inline float frexp(float x, int* exponent) {
  return ::frexpf(x, exponent);
}
__device__ inline double frexp(double x, int* exponent) {
  return ::frexp(x, exponent);
}

//: modf
__device__ inline float modf(float x, float* whole) {
  return ::modff(x, whole);
}
__device__ inline double modf(double x, double* whole) {
  return ::modf(x, whole);
}

//: sincos
__device__ inline void sincos(float x, float* sine, float* cosine) {
  ::sincosf(x, sine, cosine);
}
__device__ inline void sincos(double x, double* sine, double* cosine) {
  ::sincos(x, sine, cosine);
}

//: min
// As in CUDA, if one argument is NaN the result is the other.
template <class A, class B, class C = decltype(A() + B())>
__device__ C min(A a, B b) {
  if constexpr (kind_of<C>() == kFloat) {
    return fmin(a, b);
  } else {
    return C(a) < C(b) ? C(a) : C(b);
  }
}

//: max
// As in CUDA, if one argument is NaN the result is the other.
template <class A, class B, class C = decltype(A() + B())>
__device__ C max(A a, B b) {
  if constexpr (kind_of<C>() == kFloat) {
    return fmax(a, b);
  } else {
    return C(a) > C(b) ? C(a) : C(b);
  }
}

//: printf
// C's varargs would take an output, and print whatever its bytes are.
template <class... T>
__device__ int printf(const char* format, T... values) {
  static_assert((__is_trivially_assignable(T&, T) && ...), "outputs are write-only: print a local");
  return ::printf(format, values...);
}

//:
}  // namespace kgen::language
