// `std::` in an expression, and its aliases `thrust::`, `pycuda::` and `cuda::std::`. It holds the
// expression's usual names, and C++'s own version of each function whose meaning differs in kgen.
#pragma once

#include "templates/numeric/complex_libraries.cuh"

namespace kgen_language {}

namespace kgen::standard {

//: std:: thrust:: pycuda:: cuda::
using namespace kgen_language;
#ifdef __CUDA_ARCH__
using namespace ::std;  // NVRTC has std::move, std::forward and std::initializer_list.
#endif

//: KGEN_CMATH
// <cmath> computes in double if any argument is an integer.
template <class T>
__device__ auto kgen_promote(T x) {
  if constexpr (kind_of<T>() < kFloat) {
    return double(x);
  } else {
    return x;
  }
}

#define KGEN_CMATH(name)                       \
  template <class... T>                        \
  __device__ auto name(T... x) {               \
    return language::name(kgen_promote(x)...); \
  }

//: acos with std
KGEN_CMATH(acos)
//: acosh with std
KGEN_CMATH(acosh)
//: asin with std
KGEN_CMATH(asin)
//: asinh with std
KGEN_CMATH(asinh)
//: atan with std
KGEN_CMATH(atan)
//: atan2 with std
KGEN_CMATH(atan2)
//: atanh with std
KGEN_CMATH(atanh)
//: cbrt with std
KGEN_CMATH(cbrt)
//: ceil with std
KGEN_CMATH(ceil)
//: copysign with std
KGEN_CMATH(copysign)
//: cos with std
KGEN_CMATH(cos)
//: cosh with std
KGEN_CMATH(cosh)
//: erf with std
KGEN_CMATH(erf)
//: erfc with std
KGEN_CMATH(erfc)
//: exp with std
KGEN_CMATH(exp)
//: exp2 with std
KGEN_CMATH(exp2)
//: expm1 with std
KGEN_CMATH(expm1)
//: fabs with std
KGEN_CMATH(fabs)
//: fdim with std
KGEN_CMATH(fdim)
//: floor with std
KGEN_CMATH(floor)
//: fma with std
KGEN_CMATH(fma)
//: fmax with std
KGEN_CMATH(fmax)
//: fmin with std
KGEN_CMATH(fmin)
//: fmod with std
KGEN_CMATH(fmod)
//: hypot with std
KGEN_CMATH(hypot)
//: lgamma with std
KGEN_CMATH(lgamma)
//: log with std
KGEN_CMATH(log)
//: log10 with std
KGEN_CMATH(log10)
//: log1p with std
KGEN_CMATH(log1p)
//: log2 with std
KGEN_CMATH(log2)
//: logb with std
KGEN_CMATH(logb)
//: nearbyint with std
KGEN_CMATH(nearbyint)
//: nextafter with std
KGEN_CMATH(nextafter)
//: pow with std
KGEN_CMATH(pow)
//: rint with std
KGEN_CMATH(rint)
//: sin with std
KGEN_CMATH(sin)
//: sinh with std
KGEN_CMATH(sinh)
//: sqrt with std
KGEN_CMATH(sqrt)
//: tan with std
KGEN_CMATH(tan)
//: tanh with std
KGEN_CMATH(tanh)
//: tgamma with std
KGEN_CMATH(tgamma)
//: trunc with std
KGEN_CMATH(trunc)

//: round with std
// Ties go away from zero.
__device__ inline float round(float x) {
  return ::roundf(x);
}
template <class T>
__device__ double round(T x) {
  return ::round(double(x));
}

//: remainder with std
// The quotient is rounded to nearest.
__device__ inline float remainder(float a, float b) {
  return ::remainderf(a, b);
}
template <class A, class B>
__device__ double remainder(A a, B b) {
  return ::remainder(double(a), double(b));
}

//: min max clamp with std
template <class T>
__device__ constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
__device__ constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
__device__ constexpr T clamp(T x, T low, T high) {
  return x < low ? low : high < x ? high : x;
}

//: ilogb lrint llrint lround llround remquo scalbn with std
using ::ilogb, ::lrint, ::llrint, ::lround, ::llround, ::remquo, ::scalbn;

//: numeric_limits with std
template <class T>
struct numeric_limits {
  // Enumerators, since NVRTC would put static members in global memory.
  enum : bool { is_integer = kind_of<T>() < kFloat, is_signed = kind_of<T>() >= kSigned };
  enum : bool { has_infinity = !is_integer, has_quiet_NaN = !is_integer };
  enum : int {
    digits = kind_of<T>() == kBool ? 1
             : is_integer          ? 8 * sizeof(T) - is_signed
             : sizeof(T) == 4      ? 24
                                   : 53
  };

  __device__ static constexpr T max() {
    return pick(~0ull >> (64 - digits), language::FLT_MAX, language::DBL_MAX);
  }
  __device__ static constexpr T min() {
    return pick(is_signed ? ~0ull << digits % 64 : 0, language::FLT_MIN, language::DBL_MIN);
  }
  __device__ static constexpr T lowest() { return is_integer ? min() : T(-max()); }
  __device__ static constexpr T epsilon() {
    return pick(0, language::FLT_EPSILON, language::DBL_EPSILON);
  }
  __device__ static constexpr T denorm_min() {
    return pick(0, language::FLT_TRUE_MIN, language::DBL_TRUE_MIN);
  }
  __device__ static constexpr T infinity() {
    return pick(0, language::INFINITY, language::INFINITY);
  }
  __device__ static constexpr T quiet_NaN() { return pick(0, language::NAN, language::NAN); }

 private:
  __device__ static constexpr T pick(u64 if_integer, float if_float, double if_double) {
    return is_integer ? T(if_integer) : sizeof(T) == 4 ? T(if_float) : T(if_double);
  }
};

//:
}  // namespace kgen::standard

namespace kgen_language {
namespace std = kgen::standard;
namespace thrust = std;
namespace pycuda = std;
namespace cuda {
namespace std = kgen::standard;
}
}  // namespace kgen_language
