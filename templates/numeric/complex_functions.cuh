// Functions of complex numbers. Branch cuts, signed zeros and infinities follow C's Annex G.
#pragma once

#include "templates/numeric/complex.cuh"
#include "templates/numeric/functions.cuh"

namespace kgen::language {

//: real with Complex
template <class T>
__device__ T real(Complex<T> z) {
  return z.re;
}

//: imag with Complex
template <class T>
__device__ T imag(Complex<T> z) {
  return z.im;
}

//: conj with Complex
template <class T>
__device__ Complex<T> conj(Complex<T> z) {
  return {z.re, -z.im};
}

//: isinf with Complex
template <class T>
__device__ bool isinf(Complex<T> z) {
  return isinf(z.re) || isinf(z.im);
}

//: isfinite with Complex
template <class T>
__device__ bool isfinite(Complex<T> z) {
  return isfinite(z.re) && isfinite(z.im);
}

//: abs with Complex
template <class T>
__device__ T abs(Complex<T> z) {
  return hypot(z.re, z.im);
}

//: round with Complex
template <class T>
__device__ Complex<T> round(Complex<T> z) {
  return {round(z.re), round(z.im)};
}

//: private is_huge
// Whether size^2 + 1 rounds to size^2, so that an asymptotic form applies. True for NaN.
template <class T>
__device__ bool is_huge(T size) {
  return !(size < (sizeof(T) == 4 ? T(1e9) : T(1e18)));
}

//: private rescale
// A factor that moves z away from overflow and underflow: a power of 4, whose root is exact.
template <class T>
__device__ T rescale(Complex<T> z) {
  const T size = fmax(fabs(z.re), fabs(z.im));
  return size > T(1e30) ? T(0x1p-4) : size < T(1e-30) ? T(0x1p60) : T(1);
}

//: sign with Complex
template <class T>
__device__ Complex<T> sign(Complex<T> z) {
  if (!z) return 0;
  z *= rescale(z);
  return z / abs(z);
}

//: sqrt with Complex
template <class T>
__device__ Complex<T> sqrt(Complex<T> z) {
  if (isinf(z.im)) return {INFINITY, z.im};
  if (!z) return {0, z.im};
  if (isinf(z.re) && isnan(z.im)) return z.re > 0 ? z : Complex<T>(z.im, INFINITY);
  const T scale = rescale(z);
  const T large = sqrt((fabs(z.re) * scale + abs(z * scale)) / 2) / sqrt(scale);
  const T small = fabs(z.im) / (2 * large);
  return z.re >= 0 ? Complex<T>(large, copysign(small, z.im))
                   : Complex<T>(small, copysign(large, z.im));
}

//: rsqrt with Complex
template <class T>
__device__ Complex<T> rsqrt(Complex<T> z) {
  return 1 / sqrt(z);
}

//: private times_exp
// factor * exp(x), which may be finite though exp(x) is not.
template <class T>
__device__ T times_exp(T factor, T x) {
  if (x < 80) return factor * exp(x);
  const T root = exp(x / 2);
  return factor * root * root;
}

//: exp with Complex
template <class T>
__device__ Complex<T> exp(Complex<T> z) {
  if (z.im == 0) return {exp(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) return z.re > 0 ? Complex<T>(z.re, NAN) : Complex<T>(0);
  return {times_exp(cos(z.im), z.re), times_exp(sin(z.im), z.re)};
}

//: expm1 with Complex
template <class T>
__device__ Complex<T> expm1(Complex<T> z) {
  if (!(fabs(z.re) < 1)) return exp(z) - 1;
  const T half = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half * half, exp(z.re) * sin(z.im)};
}

//: sigmoid with Complex
template <class T>
__device__ Complex<T> sigmoid(Complex<T> z) {
  if (z.re >= 0) return 1 / (1 + exp(-z));
  const Complex<T> small = exp(z);
  return small / (1 + small);
}

//: log with Complex
template <class T>
__device__ Complex<T> log(Complex<T> z) {
  const T angle = atan2(z.im, z.re), scale = rescale(z), size = abs(z * scale);
  if (size > T(0.7) && size < T(1.5) && scale == 1) {
    // Near the unit circle log(size) suffers cancellation: use log1p(|z|^2 - 1) / 2.
    const T large = fmax(fabs(z.re), fabs(z.im)), small = fmin(fabs(z.re), fabs(z.im));
    return {log1p((large - 1) * (large + 1) + small * small) / 2, angle};
  }
  return {log(size) - log(scale), angle};
}

//: log1p with Complex
template <class T>
__device__ Complex<T> log1p(Complex<T> z) {
  if (!(abs(z) < T(0.5))) return log(z + 1);
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

//: log2 with Complex
template <class T>
__device__ Complex<T> log2(Complex<T> z) {
  return log(z) * T(1.44269504088896340736);
}

//: log10 with Complex
template <class T>
__device__ Complex<T> log10(Complex<T> z) {
  return log(z) * T(0.43429448190325182765);
}

//: private complex_power with Complex
template <class C>
__device__ C complex_power(C z, C w) {
  if (!w) return 1;
  if (!z) return w.re > 0 ? C(0) : C(NAN, NAN);
  if (w.im != 0 || fabs(w.re) > 64 || w.re != trunc(w.re)) return exp(w * log(z));
  // Square and multiply for a small integer exponent, so that (1 + i)^2 is exactly 2i.
  const int count = int(fabs(w.re));
  // If the products could overflow or underflow, take a power of 2 out of z and put it back after.
  int exponent;
  frexp(fmax(fabs(z.re), fabs(z.im)), &exponent);
  if (!isfinite(z) || (abs(exponent) + 1) * count < (sizeof z.re == 4 ? 120 : 1000)) exponent = 0;
  z = {ldexp(z.re, -exponent), ldexp(z.im, -exponent)};
  C power = z;
  for (int bit = 32; bit > 0; bit /= 2) {
    if (2 * bit <= count) power = count & bit ? power * power * z : power * power;
  }
  if (w.re < 0) power = 1 / power;
  exponent *= int(w.re);
  return {ldexp(power.re, exponent), ldexp(power.im, exponent)};
}

//: private times_i
template <class T>
__device__ Complex<T> times_i(Complex<T> z) {
  return {-z.im, z.re};
}

//: cosh with Complex
template <class T>
__device__ Complex<T> cosh(Complex<T> z) {
  const T x = fabs(z.re), side = copysign(T(1), z.re);
  if (z.im == 0) return {cosh(x), side * z.im};
  if (!isfinite(z.im)) return {isinf(x) ? x : T(NAN), x == 0 ? x : T(NAN)};
  if (x < 40) return {cosh(x) * cos(z.im), sinh(z.re) * sin(z.im)};
  return {times_exp(cos(z.im) / 2, x), side * times_exp(sin(z.im), x) / 2};
}

//: sinh with Complex
template <class T>
__device__ Complex<T> sinh(Complex<T> z) {
  const T x = fabs(z.re), side = copysign(T(1), z.re);
  if (z.im == 0) return {sinh(z.re), z.im};
  if (!isfinite(z.im)) return {x == 0 || isinf(x) ? z.re : T(NAN), NAN};
  if (x < 40) return {sinh(z.re) * cos(z.im), cosh(x) * sin(z.im)};
  return {side * times_exp(cos(z.im) / 2, x), times_exp(sin(z.im), x) / 2};
}

//: tanh with Complex
// Kahan's formula, which is free of cancellation.
template <class T>
__device__ Complex<T> tanh(Complex<T> z) {
  if (z.im == 0) return {tanh(z.re), z.im};
  if (isinf(z.re)) return {copysign(T(1), z.re), copysign(T(0), z.im)};
  if (!isfinite(z.im)) return {z.re == 0 ? z.re : T(NAN), NAN};
  if (fabs(z.re) > 20) {
    return {copysign(T(1), z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * fabs(z.re))};
  }
  const T t = tan(z.im), s = sinh(z.re), secant2 = 1 + t * t;
  return Complex<T>(secant2 * sqrt(1 + s * s) * s, t) / (1 + secant2 * s * s);
}

//: cos with Complex
template <class T>
__device__ Complex<T> cos(Complex<T> z) {
  return cosh(times_i(z));
}

//: sin with Complex
template <class T>
__device__ Complex<T> sin(Complex<T> z) {
  return -times_i(sinh(times_i(z)));
}

//: tan with Complex
template <class T>
__device__ Complex<T> tan(Complex<T> z) {
  return -times_i(tanh(times_i(z)));
}

//: private log_twice
// log(2z): the asymptotic form of the inverse trigonometric functions for large |z|.
template <class T>
__device__ Complex<T> log_twice(Complex<T> z) {
  return log(z) + T(0.69314718055994530942);
}

//: acos with Complex
// acos and asin use Kahan's formulas, in which a zero's sign picks the side of a branch cut.
template <class T>
__device__ Complex<T> acos(Complex<T> z) {
  if (z.re == 0 && isnan(z.im)) return {M_PI / 2, z.im};
  if (is_huge(abs(z))) {
    const Complex<T> far = log_twice(z);
    return {fabs(far.im), copysign(far.re, -z.im)};
  }
  const Complex<T> a = sqrt(1 - z), b = sqrt(1 + z);
  return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}

//: asin with Complex
template <class T>
__device__ Complex<T> asin(Complex<T> z) {
  if (z.re == 0) return {z.re, asinh(z.im)};
  if (is_huge(abs(z))) return {atan2(z.re, fabs(z.im)), copysign(log_twice(z).re, z.im)};
  const Complex<T> a = sqrt(1 - z), b = sqrt(1 + z);
  return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}

//: acosh with Complex
template <class T>
__device__ Complex<T> acosh(Complex<T> z) {
  const Complex<T> w = acos(z);
  return {fabs(w.im), copysign(w.re, z.im)};
}

//: asinh with Complex
template <class T>
__device__ Complex<T> asinh(Complex<T> z) {
  return -times_i(asin(times_i(z)));
}

//: atanh with Complex
template <class T>
__device__ Complex<T> atanh(Complex<T> z) {
  const T x = fabs(z.re), y = fabs(z.im), size = abs(z / 2);
  Complex<T> w;
  if (x == 0) {
    w = {0, atan(y)};
  } else if (is_huge(size) && !isnan(size)) {
    w = {isinf(size) ? T(0) : x / 4 / size / size, isnan(y) ? y : T(M_PI / 2)};
  } else {
    // The distance to the pole at 1 is not squared where that could underflow.
    const T near = hypot(1 - x, y);
    w.re = near < T(0.5) ? (log(hypot(1 + x, y)) - log(near)) / 2 : log1p(4 * x / near / near) / 4;
    w.im = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
    if (x == 1 && y > 0) w.im = atan2(T(2), -y) / 2;
  }
  return {copysign(w.re, z.re), copysign(w.im, z.im)};
}

//: atan with Complex
template <class T>
__device__ Complex<T> atan(Complex<T> z) {
  return -times_i(atanh(times_i(z)));
}

//:
}  // namespace kgen::language
