// The built-ins that are an operator on promoted operands.
#pragma once

#include "templates/numeric/promotion.cuh"

namespace kgen::language {

//: private KGEN_ARITHMETIC
#define KGEN_ARITHMETIC(name, op)                     \
  template <class A, class B, class C = Common<A, B>> \
  __device__ C name(A a, B b) {                       \
    if constexpr (kind_of<C>() == kComplex) {         \
      return a op b;                                  \
    } else {                                          \
      return C(wrapping(C(a)) op wrapping(C(b)));     \
    }                                                 \
  }

//: private KGEN_COMPARISON
#define KGEN_COMPARISON(name, op)                     \
  template <class A, class B, class C = Common<A, B>> \
  __device__ bool name(A a, B b) {                    \
    return C(a) op C(b);                              \
  }

//: private KGEN_LOGICAL
#define KGEN_LOGICAL(name, op)     \
  template <class A, class B>      \
  __device__ bool name(A a, B b) { \
    return bool(a) op bool(b);     \
  }

//: private KGEN_IDENTITY
#define KGEN_IDENTITY(name) \
  template <class T>        \
  __device__ T name(T x) {  \
    return x;               \
  }

//: add
KGEN_ARITHMETIC(add, +)
//: subtract
KGEN_ARITHMETIC(subtract, -)
//: multiply
KGEN_ARITHMETIC(multiply, *)
//: bitwise_and
KGEN_ARITHMETIC(bitwise_and, &)
//: bitwise_or
KGEN_ARITHMETIC(bitwise_or, |)
//: bitwise_xor
KGEN_ARITHMETIC(bitwise_xor, ^)

//: equal
KGEN_COMPARISON(equal, ==)
//: not_equal
KGEN_COMPARISON(not_equal, !=)
//: less
KGEN_COMPARISON(less, <)
//: less_equal
KGEN_COMPARISON(less_equal, <=)
//: greater
KGEN_COMPARISON(greater, >)
//: greater_equal
KGEN_COMPARISON(greater_equal, >=)

//: logical_and
KGEN_LOGICAL(logical_and, &&)
//: logical_or
KGEN_LOGICAL(logical_or, ||)
//: logical_xor
KGEN_LOGICAL(logical_xor, !=)

//: positive
KGEN_IDENTITY(positive)
//: copy
KGEN_IDENTITY(copy)
//: reshape_copy
KGEN_IDENTITY(reshape_copy)
//: fill
KGEN_IDENTITY(fill)

//: negative
template <class T>
__device__ T negative(T x) {
  return T(-wrapping(x));
}

//: square
template <class T>
__device__ T square(T x) {
  return multiply(x, x);
}

//: divide
template <class A, class B, class F = Floating<A, B>>
__device__ F divide(A a, B b) {
  if constexpr (kind_of<F>() == kComplex) {
    return a / b;
  } else {
    return F(a) / F(b);
  }
}

//: true_divide
template <class A, class B>
__device__ Floating<A, B> true_divide(A a, B b) {
  return divide(a, b);
}

//: reciprocal
template <class T>
__device__ Floating<T> reciprocal(T x) {
  return divide(1, x);
}

//: logical_not
template <class T>
__device__ bool logical_not(T x) {
  return !x;
}

//: bitwise_invert
template <class T>
__device__ T bitwise_invert(T x) {
  return kind_of<T>() == kBool ? T(!x) : T(~wrapping(x));
}

//: bitwise_left_shift
// A count that is negative or at least the width shifts every bit out.
template <class A, class B, class C = Common<A, B>>
__device__ C bitwise_left_shift(A a, B count) {
  return u64(count) < 8 * sizeof(C) ? C(wrapping(C(a)) << count) : C(0);
}

//: bitwise_right_shift
// A count that is negative or at least the width shifts every bit out.
template <class A, class B, class C = Common<A, B>>
__device__ C bitwise_right_shift(A a, B count) {
  return u64(count) < 8 * sizeof(C) ? C(C(a) >> count) : C(C(a) >> (8 * sizeof(C) - 1) >> 1);
}

//: where
template <class Condition, class A, class B, class C = Common<A, B>>
__device__ C where(Condition condition, A a, B b) {
  return condition ? C(a) : C(b);
}

//:
}  // namespace kgen::language
