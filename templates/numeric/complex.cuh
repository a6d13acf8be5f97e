// Complex numbers.
#pragma once

#include "templates/numeric/casts.cuh"
#include "templates/numeric/promotion.cuh"

namespace kgen {

//: Complex c64 c128
// The operators are unconstrained templates, so only argument-dependent lookup may find them.
namespace complex_numbers {

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  using Wide = Complex<double>;

  template <class R, class = decltype(T(R()))>
  __device__ constexpr Complex(R r) : re(T(r)), im(0) {}
  template <class R, class I>
  __device__ constexpr Complex(R r, I i) : re(T(r)), im(T(i)) {}
  template <class U>
  __device__ constexpr Complex(Complex<U> z) : re(T(z.re)), im(T(z.im)) {}

  __device__ explicit operator bool() const { return re != 0 || im != 0; }

//: Complex with KGEN_COMPLEX_MEMBERS
#ifdef KGEN_COMPLEX_MEMBERS
  // The members of std::complex, which starts as 0, and cuComplex's x and y.
  using value_type = T;
  __device__ constexpr Complex() : re(0), im(0) {}
  __device__ constexpr T real() const {
    return re;
  }
  __device__ constexpr T imag() const {
    return im;
  }
  __device__ void real(T value) {
    re = value;
  }
  __device__ void imag(T value) {
    im = value;
  }

  union {
    T re, x;
  };
  union {
    T im, y;
  };
#else
  //: Complex
  Complex() = default;
  T re;
  T im;
//: Complex with KGEN_COMPLEX_MEMBERS
#endif
  //: Complex
};

}  // namespace complex_numbers

using complex_numbers::Complex;
using c64 = Complex<float>;
using c128 = Complex<double>;

template <>
__device__ constexpr Kind kind_of<c64>() {
  return kComplex;
}
template <>
__device__ constexpr Kind kind_of<c128>() {
  return kComplex;
}

namespace complex_numbers {

// A real dtype takes the real part, but bool looks at both.
template <class To, class T>
__device__ void assign_complex(To& to, Complex<T> z) {
  assign(to, z.re);
}
template <class T>
__device__ void assign_complex(bool& to, Complex<T> z) {
  to = bool(z);
}
template <class T>
__device__ void assign_complex(bool8& to, Complex<T> z) {
  to.bits = bool(z);
}
template <class U, class T>
__device__ void assign_complex(Complex<U>& to, Complex<T> z) {
  to = z;
}

// A real operand is not given an imaginary zero, which would turn infinities into NaN.
template <class A, class B, class C = Common<A, B>>
__device__ C operator+(A a, B b) {
  const C x = a, y = b;
  if (kind_of<A>() != kComplex) return {x.re + y.re, y.im};
  if (kind_of<B>() != kComplex) return {x.re + y.re, x.im};
  return {x.re + y.re, x.im + y.im};
}

template <class A, class B, class C = Common<A, B>>
__device__ C operator-(A a, B b) {
  const C x = a, y = b;
  return {x.re - y.re, kind_of<A>() == kComplex ? x.im - y.im : -y.im};
}

template <class A, class B, class C = Common<A, B>>
__device__ C operator*(A a, B b) {
  const C x = a, y = b;
  if (kind_of<A>() != kComplex) return {x.re * y.re, x.re * y.im};
  if (kind_of<B>() != kComplex) return {x.re * y.re, x.im * y.re};
  return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

// Smith's method: dividing through by the divisor's larger part avoids squaring it.
template <class A, class B, class C = Common<A, B>>
__device__ C operator/(A a, B b) {
  const C x = a, y = b;
  if (kind_of<B>() != kComplex) return {x.re / y.re, x.im / y.re};
  if (!y) return {x.re / (y.re * y.re), x.im / (y.re * y.re)};
  if ((y.re < 0 ? -y.re : y.re) >= (y.im < 0 ? -y.im : y.im)) {
    const auto ratio = y.im / y.re, scale = y.re + y.im * ratio;
    return {(x.re + x.im * ratio) / scale, (x.im - x.re * ratio) / scale};
  }
  const auto ratio = y.re / y.im, scale = y.re * ratio + y.im;
  return {(x.re * ratio + x.im) / scale, (x.im * ratio - x.re) / scale};
}

template <class A, class B, class C = Common<A, B>>
__device__ bool operator==(A a, B b) {
  return C(a).re == C(b).re && C(a).im == C(b).im;
}

template <class A, class B>
__device__ bool operator!=(A a, B b) {
  return !(a == b);
}

template <class T>
__device__ Complex<T> operator+(Complex<T> z) {
  return z;
}

template <class T>
__device__ Complex<T> operator-(Complex<T> z) {
  return {-z.re, -z.im};
}

#define KGEN_COMPOUND(op)                                     \
  template <class T, class B>                                 \
  __device__ Complex<T>& operator op##=(Complex<T>& a, B b) { \
    return a = a op b;                                        \
  }
KGEN_COMPOUND(+)
KGEN_COMPOUND(-)
KGEN_COMPOUND(*)
KGEN_COMPOUND(/)
#undef KGEN_COMPOUND

}  // namespace complex_numbers

//:
}  // namespace kgen
