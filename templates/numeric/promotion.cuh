// Type promotion.
#pragma once

#include "templates/numeric/formats.cuh"

namespace kgen {

//: Common
template <class A, class B>
__device__ auto common_value() {
  if constexpr (kind_of<A>() < kind_of<B>()) {
    return common_value<B, A>();
  } else if constexpr (kind_of<A>() == kind_of<B>() && sizeof(A) < sizeof(B)) {
    return B();
  } else if constexpr (kind_of<A>() == kComplex && kind_of<B>() == kFloat && sizeof(B) == 8) {
    return typename A::Wide();
  } else if constexpr (kind_of<A>() == kSigned && kind_of<B>() == kUnsigned &&
                       sizeof(A) <= sizeof(B)) {
    static_assert(sizeof(B) < 8,
                  "no integer holds both u64 and a signed integer: cast one of them");
    if constexpr (sizeof(B) == 1) {
      return i16();
    } else if constexpr (sizeof(B) == 2) {
      return i32();
    } else {
      return i64();
    }
  } else {
    return A();
  }
}

// The type that two numbers promote to.
template <class A, class B>
using Common = decltype(common_value<A, B>());

//: Floating with KGEN_HAS_F64
#ifdef KGEN_HAS_F64
// As for DefaultFloat, integers alone go to double.
template <class A, class B>
__device__ auto floating_value() {
  if constexpr (kind_of<A>() < kFloat && kind_of<B>() < kFloat) {
    return double();
  } else {
    return Common<A, B>();
  }
}
template <class A, class B = A>
using Floating = decltype(floating_value<A, B>());
#else
//: Floating
// The type that a maths function computes in: the promoted type, but at least float.
template <class A, class B = float>
using Floating = Common<Common<A, float>, B>;
//: Floating with KGEN_HAS_F64
#endif

//: wrapping
// Makes an integer unsigned, so that overflow wraps instead of being undefined. Floats pass as is.
template <class T>
__device__ auto wrapping(T x) {
  if constexpr (kind_of<T>() >= kFloat) {
    return x;
  } else if constexpr (sizeof(T) == 8) {
    return u64(x);
  } else {
    return u32(x);
  }
}

//:
}  // namespace kgen
