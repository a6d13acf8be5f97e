// The less common functions of CUDA's maths library, for the host device. Those that the C library
// lacks are computed in long double, whose extra bits absorb the formulas' rounding errors.
#pragma once

#ifndef __CUDA_ARCH__

//: KGEN_LIBM
// An assembler name, unlike extern "C", cannot clash with a preamble's own declaration.
#define KGEN_LIBM(Result, name, ...) Result name(__VA_ARGS__) asm(#name);

//: KGEN_LIBM_TO_INTEGER
#define KGEN_LIBM_TO_INTEGER(Result, name) \
  KGEN_LIBM(Result, name, double)          \
  KGEN_LIBM(Result, name##f, float)        \
  inline Result name(float x) {            \
    return name##f(x);                     \
  }

//: KGEN_LIBM_UNARY
#define KGEN_LIBM_UNARY(name)     \
  KGEN_LIBM(double, name, double) \
  KGEN_LIBM(float, name##f, float)

//: KGEN_LIBM_SCALE
#define KGEN_LIBM_SCALE(name, Exponent)      \
  KGEN_LIBM(double, name, double, Exponent)  \
  KGEN_LIBM(float, name##f, float, Exponent) \
  inline float name(float x, Exponent n) {   \
    return name##f(x, n);                    \
  }

//: ilogb ilogbf
KGEN_LIBM_TO_INTEGER(int, ilogb)
//: lrint lrintf
KGEN_LIBM_TO_INTEGER(long, lrint)
//: llrint llrintf
KGEN_LIBM_TO_INTEGER(long long, llrint)
//: lround lroundf
KGEN_LIBM_TO_INTEGER(long, lround)
//: llround llroundf
KGEN_LIBM_TO_INTEGER(long long, llround)
//: logb logbf
KGEN_LIBM_UNARY(logb)
//: j0( j0f
KGEN_LIBM_UNARY(j0)
//: j1( j1f
KGEN_LIBM_UNARY(j1)
//: y0( y0f
KGEN_LIBM_UNARY(y0)
//: y1( y1f
KGEN_LIBM_UNARY(y1)
//: scalbn scalbnf
KGEN_LIBM_SCALE(scalbn, int)
//: scalbln scalblnf
KGEN_LIBM_SCALE(scalbln, long)

//: KGEN_BESSEL_OF_ORDER
// CUDA gives NaN for a negative order, where the C library reflects it.
#define KGEN_BESSEL_OF_ORDER(name)                        \
  double kgen_##name(int, double) asm(#name);             \
  inline double name(int n, double x) {                   \
    return n < 0 ? __builtin_nan("") : kgen_##name(n, x); \
  }                                                       \
  inline float name##f(int n, float x) {                  \
    return float(name(n, double(x)));                     \
  }                                                       \
  inline float name(int n, float x) {                     \
    return name##f(n, x);                                 \
  }

//: jn( jnf
KGEN_BESSEL_OF_ORDER(jn)
//: yn( ynf
KGEN_BESSEL_OF_ORDER(yn)

//: remquo remquof
KGEN_LIBM(double, remquo, double, double, int*)
KGEN_LIBM(float, remquof, float, float, int*)
inline float remquo(float x, float y, int* quotient) {
  return remquof(x, y, quotient);
}

//: nan( nanf
KGEN_LIBM(double, nan, const char*)
KGEN_LIBM(float, nanf, const char*)

//: labs llabs
KGEN_LIBM(long, labs, long)
KGEN_LIBM(long long, llabs, long long)

//: KGEN_MIN_MAX
#define KGEN_MIN_MAX(prefix, T)    \
  inline T prefix##min(T a, T b) { \
    return a < b ? a : b;          \
  }                                \
  inline T prefix##max(T a, T b) { \
    return a > b ? a : b;          \
  }

//: umin( umax(
KGEN_MIN_MAX(u, unsigned)
//: llmin llmax
KGEN_MIN_MAX(ll, long long)
//: ullmin ullmax
KGEN_MIN_MAX(ull, unsigned long long)

//: fdivide fdividef
inline double fdivide(double x, double y) {
  return x / y;
}
inline float fdividef(float x, float y) {
  return x / y;
}

//: KGEN_IN_LONG_DOUBLE
#define KGEN_IN_LONG_DOUBLE(name, formula) \
  inline double name(double argument) {    \
    const long double x = argument;        \
    return double(formula);                \
  }                                        \
  inline float name##f(float x) {          \
    return float(name(double(x)));         \
  }

//: kgen_pi kgen_sqrt_pi kgen_sqrt_2
constexpr long double kgen_pi = 3.14159265358979323846264338327950288L;
constexpr long double kgen_sqrt_pi = 1.77245385090551602729816748334114518L;
constexpr long double kgen_sqrt_2 = 1.41421356237309504880168872420969808L;

//: rcbrt rcbrtf
KGEN_IN_LONG_DOUBLE(rcbrt, 1 / __builtin_cbrtl(x))

//: sinpi sinpif
// The argument is reduced exactly, before it is multiplied by pi.
inline long double kgen_sinpi(long double x) {
  const long double r = __builtin_remainderl(x, 2);
  const long double folded = r > 0.5 ? 1 - r : r < -0.5 ? -1 - r : r;
  return folded == 0 ? 0 * x : __builtin_sinl(kgen_pi * folded);
}
KGEN_IN_LONG_DOUBLE(sinpi, kgen_sinpi(x))

//: cospi cospif
KGEN_IN_LONG_DOUBLE(cospi,
                    __builtin_sinl(kgen_pi*(0.5L - __builtin_fabsl(__builtin_remainderl(x, 2)))))

//: sincospi sincospif
inline void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x), *cosine = cospif(x);
}
inline void sincospi(float x, float* sine, float* cosine) {
  sincospif(x, sine, cosine);
}
inline void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x), *cosine = cospi(x);
}

//: kgen_erfcx
inline long double kgen_erfcx(long double x) {
  if (!(x > 16)) return __builtin_expl(x * x) * __builtin_erfcl(x);
  // The asymptotic series. Past 16, its 13th term is below 2^-69.
  long double sum = 1;
  for (int k = 12; k > 0; --k) sum = 1 - sum * (2 * k - 1) / (2 * x * x);
  return sum / (x * kgen_sqrt_pi);
}

//: erfcx erfcxf
KGEN_IN_LONG_DOUBLE(erfcx, kgen_erfcx(x))

//: kgen_erfinv kgen_erfcinv
// Newton's method: on erf(x) near 0, and on log(erfc(x)) in the tails. Both are concave for x > 0,
// so the iterates approach the root from one side.
inline long double kgen_erfcinv(long double y);

inline long double kgen_erfinv(long double y) {
  if (y < 0) return -kgen_erfinv(-y);
  if (y > 0.5) return kgen_erfcinv(1 - y);
  long double x = y * kgen_sqrt_pi / 2;
  for (int step = 0; step < 5 && y != 0; ++step) {
    x -= (__builtin_erfl(x) - y) * __builtin_expl(x * x) * kgen_sqrt_pi / 2;
  }
  return x;
}

inline long double kgen_erfcinv(long double y) {
  if (y > 1) return -kgen_erfcinv(2 - y);
  if (y >= 0.5) return kgen_erfinv(1 - y);
  long double x = __builtin_sqrtl(-__builtin_logl(y));
  for (int step = 0; step < 6 && y != 0; ++step) {
    const long double tail = __builtin_erfcl(x);
    x += __builtin_logl(tail / y) * tail * __builtin_expl(x * x) * kgen_sqrt_pi / 2;
  }
  return x;
}

//: erfinv erfinvf
KGEN_IN_LONG_DOUBLE(erfinv, kgen_erfinv(x))
//: erfcinv erfcinvf
KGEN_IN_LONG_DOUBLE(erfcinv, kgen_erfcinv(x))
//: normcdf normcdff
KGEN_IN_LONG_DOUBLE(normcdf, __builtin_erfcl(-x / kgen_sqrt_2) / 2)
//: normcdfinv normcdfinvf
KGEN_IN_LONG_DOUBLE(normcdfinv, 0 - kgen_sqrt_2 * kgen_erfcinv(2 * x))

//: kgen_bessel_i
// The power series of order 0 or 1. Its terms have one sign, so nothing cancels.
inline long double kgen_bessel_i(int order, long double x) {
  long double term = order == 0 ? 1 : x / 2, sum = term;
  if (!(__builtin_fabsl(x) < 750)) return term * x * x * __builtin_huge_vall();
  for (int k = 1; sum + term != sum; ++k) {
    term = term * x * x / (4 * k * (k + order));
    sum += term;
  }
  return sum;
}

//: cyl_bessel_i0 cyl_bessel_i0f
KGEN_IN_LONG_DOUBLE(cyl_bessel_i0, kgen_bessel_i(0, x))
//: cyl_bessel_i1 cyl_bessel_i1f
KGEN_IN_LONG_DOUBLE(cyl_bessel_i1, kgen_bessel_i(1, x))

//: norm( normf rnorm( rnormf rhypot rhypotf
//: norm3d norm3df rnorm3d rnorm3df norm4d norm4df rnorm4d rnorm4df
template <class T>
long double kgen_length(int count, const T* parts) {
  long double length = 0;
  for (int i = 0; i < count; ++i) length = __builtin_hypotl(length, parts[i]);
  return length;
}

#define KGEN_LENGTHS(T, f)                       \
  inline T norm##f(int count, const T* parts) {  \
    return T(kgen_length(count, parts));         \
  }                                              \
  inline T rnorm##f(int count, const T* parts) { \
    return T(1 / kgen_length(count, parts));     \
  }                                              \
  inline T norm4d##f(T a, T b, T c, T d) {       \
    const T parts[] = {a, b, c, d};              \
    return norm##f(4, parts);                    \
  }                                              \
  inline T rnorm4d##f(T a, T b, T c, T d) {      \
    const T parts[] = {a, b, c, d};              \
    return rnorm##f(4, parts);                   \
  }                                              \
  inline T norm3d##f(T a, T b, T c) {            \
    return norm4d##f(a, b, c, 0);                \
  }                                              \
  inline T rnorm3d##f(T a, T b, T c) {           \
    return rnorm4d##f(a, b, c, 0);               \
  }                                              \
  inline T rhypot##f(T a, T b) {                 \
    return rnorm4d##f(a, b, 0, 0);               \
  }
KGEN_LENGTHS(float, f)
KGEN_LENGTHS(double, )

//:
#endif
