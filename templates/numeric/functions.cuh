// The built-ins on real numbers that are neither an operator nor in the maths library.
#pragma once

#include "templates/numeric/maths.cuh"
#include "templates/numeric/operators.cuh"

namespace kgen::language {

//: isnan
template <class T>
__device__ bool isnan(T x) {
  return x != x;
}

//: isinf
template <class T>
__device__ bool isinf(T x) {
  return fabs(x) == INFINITY;
}

//: isfinite
template <class T>
__device__ bool isfinite(T x) {
  return fabs(x) < INFINITY;
}

//: signbit
template <class T>
__device__ bool signbit(T x) {
  return copysign(1.0f, x) < 0;
}

//: abs
template <class T>
__device__ T abs(T x) {
  if constexpr (kind_of<T>() == kFloat) {
    return fabs(x);
  } else {
    return kind_of<T>() == kSigned && i64(x) < 0 ? negative(x) : x;
  }
}

//: sign
template <class T>
__device__ T sign(T x) {
  return x != x ? x : x == 0 ? T(0) : x > 0 ? T(1) : T(-1);
}

//: real
KGEN_IDENTITY(real)
//: conj
KGEN_IDENTITY(conj)

//: imag
template <class T>
__device__ T imag(T) {
  return 0;
}

//: private KGEN_ROUNDING
// Defines a rounding function that returns an integer argument unchanged.
#define KGEN_ROUNDING(name, function)       \
  __device__ inline float name(float x) {   \
    return ::function##f(x);                \
  }                                         \
  __device__ inline double name(double x) { \
    return ::function(x);                   \
  }                                         \
  KGEN_IDENTITY(name)

//: ceil
KGEN_ROUNDING(ceil, ceil)
//: floor
KGEN_ROUNDING(floor, floor)
//: trunc
KGEN_ROUNDING(trunc, trunc)
//: round
KGEN_ROUNDING(round, rint)

//: maximum
template <class A, class B, class C = Common<A, B>>
__device__ C maximum(A a, B b) {
  return C(a) > C(b) || a != a ? C(a) : C(b);
}

//: minimum
template <class A, class B, class C = Common<A, B>>
__device__ C minimum(A a, B b) {
  return C(a) < C(b) || a != a ? C(a) : C(b);
}

//: clip
template <class T, class Low, class High, class C = Common<Common<T, Low>, High>>
__device__ C clip(T x, Low low, High high) {
  return minimum(maximum(C(x), C(low)), C(high));
}

//: remainder
// Python's %, not C's remainder: the result has the divisor's sign.
template <class A, class B, class C = Common<A, B>>
__device__ C remainder(A a, B b) {
  const C x = C(a), y = C(b);
  C rest;
  if constexpr (kind_of<C>() == kFloat) {
    if constexpr (sizeof(C) == 4) {
      // fmodf is slow, so guess the quotient, leaning up so that a whole one is not missed. Only
      // the right one leaves a rest from 0 up to y.
      const float ratio = __fdividef(x, y);
      rest = fmaf(-floorf(fmaf(fabsf(ratio), 0x1p-21f, ratio)), y, x);
      const float toward_y = y < 0 ? -rest : rest;
      if (toward_y >= 0 && toward_y < fabsf(y)) return copysignf(rest, y);
    }
    rest = fmod(x, y);
    if (rest == 0) return copysign(rest, y);
  } else {
    if (y == 0 || (kind_of<C>() == kSigned && y == C(-1))) return 0;
    rest = C(x % y);
  }
  return rest != 0 && (rest > 0) != (y > 0) ? C(rest + y) : rest;
}

//: floor_divide
template <class A, class B, class C = Common<A, B>>
__device__ C floor_divide(A a, B b) {
  const C x = C(a), y = C(b);
  if constexpr (kind_of<C>() == kFloat) {
    if (x == 0 || y == 0 || isinf(x) || isinf(y)) return x / y;
    // floor(x / y) would be too large by 1 where the quotient rounds up to an integer.
    const C rest = fmod(x, y);
    const C quotient = rint((x - rest) / y) - C(rest != 0 && (rest > 0) != (y > 0));
    return quotient == 0 ? C(0) : quotient;
  } else {
    if (y == 0) return 0;
    if (kind_of<C>() == kSigned && y == C(-1)) return negative(x);
    const C quotient = C(x / y), rest = C(x - quotient * y);
    return C(quotient - C(rest != 0 && (rest > 0) != (y > 0)));
  }
}

//: pow
template <class C>
__device__ C complex_power(C z, C w);

template <class A, class B, class C = Common<A, B>>
__device__ C pow(A a, B b) {
  const C x = C(a), y = C(b);
  if constexpr (kind_of<C>() == kComplex) {
    return complex_power(x, y);
  } else if constexpr (kind_of<C>() == kFloat) {
    // Squaring is by far the commonest case, and powf would make the kernel compute-bound.
    if (y == 2) return x * x;
    return sizeof(C) == 4 ? C(::powf(float(x), float(y))) : C(::pow(double(x), double(y)));
  } else {
    // A negative power is a fraction, which truncates to 0, unless the base is 1 or -1.
    if (kind_of<C>() == kSigned && i64(y) < 0 && x != 1 && x != C(-1)) return 0;
    auto power = wrapping(C(1)), factor = wrapping(x);
    for (auto bits = wrapping(y); bits != 0; bits >>= 1, factor *= factor) {
      if (bits & 1) power *= factor;
    }
    return C(power);
  }
}

//: private rounds_safely
// Whether all floats within a relative `error` of x, or a few subnormals, round to the same f16 or
// bf16. x is not negative, and `error` is at most 2^-13, so that only the nearest tie matters.
template <class Narrow>
__device__ bool rounds_safely(float x, float error) {
  constexpr u32 kHalfUlp = 1u << (22 - fraction_bits(Narrow()));
  // f16's subnormals have the spacing of the numbers just above them.
  if (fraction_bits(Narrow()) == 10 && x < 0x1p-14f) x += 0x1p-14f;
  const float tie = bit_cast<float>((bit_cast<u32>(x) & -kHalfUlp) | kHalfUlp);
  return fabsf(x - tie) > fmaf(x, error, 0x1p-146f);
}

//: private narrow_pow
// For the built-in with a 16-bit output, where powf is slower than memory: a float that rounds to
// the same `Narrow` as pow(x, y) does. Nearly always, two hardware instructions are enough.
template <class Narrow>
__device__ float narrow_pow(float x, float y) {
  if (y == 2) return x * x;
  const float exponent = y * __log2f(fabsf(x));
  const float estimate = exp2f(exponent);

  // In units of 2^-22, __log2f is off by at most 1, or by the size of its result if that is more.
  // exp2f and powf add at most 3 between them. An exponent below -256 gives 0 whatever its error.
  const float error = fmaf(fabsf(y) + fminf(fabsf(exponent), 256), 0x1p-22f, 0x1p-20f);
  if (!(rounds_safely<Narrow>(estimate, error) & (fabsf(y) <= 128) & (x != -INFINITY)))
    return pow(x, y);

  const float from_even = fabsf(fmaf(rintf(0.5f * y), -2, y));
  if (from_even == 1) return copysignf(estimate, x);
  return x < 0 && from_even != 0 ? NAN : estimate;
}

//: logaddexp
template <class A, class B, class F = Floating<A, B>>
__device__ F logaddexp(A a, B b) {
  const F x = F(a), y = F(b);
  // Testing x == y avoids inf - inf, which is NaN.
  return maximum(x, y) + log1p(exp(x == y ? F(0) : -fabs(x - y)));
}

//: relu
template <class T>
__device__ T relu(T x) {
  return maximum(x, T(0));
}

//: sigmoid
template <class T, class F = Floating<T>>
__device__ F sigmoid(T x) {
  return 1 / (1 + exp(-F(x)));
}

//: silu
template <class T, class F = Floating<T>>
__device__ F silu(T x) {
  return F(x) / (1 + exp(-F(x)));
}

//: gelu
template <class T, class F = Floating<T>>
__device__ F gelu(T x) {
  return F(0.5) * F(x) * (1 + erf(F(x) * F(0.70710678118654752440)));
}

//:
}  // namespace kgen::language
