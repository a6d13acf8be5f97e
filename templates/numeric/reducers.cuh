// What each reduction computes. In an expression, `sum(v)` builds a `Sum(v)`, and so on.
//
// A reducer turns its value into a `State` with `leaf`. Kernels `combine` neighbouring states, the
// earlier one first, and pad a row at its end with `identity`, which changes no bit. `result` gives
// the expression its value. With `kCommutes` the two states may be swapped, and with `kAnyOrder`
// any order at all gives the same bits. With `kIdempotent`, if it is there, a value may be
// repeated.
#pragma once

#include "templates/numeric/complex_functions.cuh"

namespace kgen::language {

//: private NoIndex
// What the expression gets for an ElementIndex when it is only probed for its reducers.
struct NoIndex {
  __device__ i64 index() const { return 0; }
  __device__ i64 coord(i64) const { return 0; }
  __device__ i64 extent(i64) const { return 0; }
  __device__ void fail() const {}
};

//: private Widened
// Integers accumulate in 64 bits. They wrap, so the state is unsigned.
template <class T>
__device__ auto widened_value() {
  if constexpr (kind_of<T>() >= kFloat) {
    return T();
  } else if constexpr (kind_of<T>() == kUnsigned) {
    return u64();
  } else {
    return i64();
  }
}
template <class T>
using Widened = decltype(widened_value<T>());

//: private with_plain_nan
// A NaN's sign and payload depend on the order of an instruction's operands, which is the
// compiler's to choose. Every NaN result is therefore this one.
template <class T>
__device__ T with_plain_nan(T x) {
  if constexpr (kind_of<T>() == kComplex) {
    return T(with_plain_nan(real(x)), with_plain_nan(imag(x)));
  } else if constexpr (kind_of<T>() == kFloat) {
    return x == x ? x : T(bit_cast<float>(0x7fc00000));
  } else {
    return x;
  }
}

//: private Sum
template <class T>
struct Sum {
  using State = decltype(wrapping(Widened<T>()));
  enum : bool { kCommutes = true, kAnyOrder = kind_of<T>() < kFloat };
  T value;

  __device__ Sum(T value) : value(value) {}
  __device__ State leaf(u64) const { return State(Widened<T>(value)); }
  static __device__ State identity() { return -State(); }
  static __device__ State combine(State a, State b) { return a + b; }
  static __device__ Widened<T> result(State total, u64 count) {
    return count == 0 ? Widened<T>() : with_plain_nan(Widened<T>(total));
  }
};

//: private Mean
template <class T>
struct Mean : Sum<T> {
  __device__ Mean(T value) : Sum<T>(value) {}
  static __device__ Floating<T> result(typename Sum<T>::State total, u64 count) {
    using Real = decltype(real(Floating<T>()));
    return with_plain_nan(Floating<T>(Widened<T>(total)) / Real(count));
  }
};

//: private Variance
// Merges means and sums of squared deviations (Chan, Golub and LeVeque), so nothing cancels.
template <class T>
struct Variance {
  static_assert(kind_of<T>() != kComplex, "var does not take complex numbers");
  using F = Floating<T>;
  struct State {
    F mean;
    F squares;
    F count;
  };
  enum : bool { kCommutes = false, kAnyOrder = false };
  T value;

  __device__ Variance(T value) : value(value) {}
  __device__ State leaf(u64) const { return {F(value), -F(), F(1)}; }
  static __device__ State identity() { return {F(), -F(), F()}; }
  static __device__ State combine(State a, State b) {
    if (b.count == 0) return a;
    const F count = a.count + b.count, delta = b.mean - a.mean;
    F share = F(0.5);
    if (a.count != b.count) share = b.count / count;
    return {a.mean + delta * share, a.squares + b.squares + delta * delta * (a.count * share),
            count};
  }
  // The second term is 0, or NaN if an element is infinite.
  static __device__ F result(State total, u64 count) {
    return with_plain_nan(total.squares / F(count) + (total.mean - total.mean));
  }
};

//: private Reduce
// Any associative function. Its identity is used only for an empty row, since padding with it
// might change a bit: a state says instead whether it holds a value.
template <class T, class Function>
struct Reduce {
  static_assert(sizeof(T) <= 32 && __is_trivially_copyable(T),
                "reduce takes a number or a plain struct of up to 32 bytes");
  struct State {
    T value;
    u32 is_set;
  };
  enum : bool { kCommutes = false, kAnyOrder = false };
  T value;
  T if_empty;
  Function function;

  template <class F>
  static constexpr __device__ bool is_pointer(F* const*) {
    return true;
  }
  static constexpr __device__ bool is_pointer(...) { return false; }
  static_assert(__is_empty(Function) || is_pointer((const Function*)nullptr),
                "the function that reduce combines with may not capture anything");

  template <class Identity>
  __device__ Reduce(T value, Identity identity, Function function)
      : value(value), if_empty(identity), function(function) {}
  __device__ State leaf(u64) const { return {value, 1}; }
  static __device__ State identity() { return {}; }
  __device__ State combine(State a, State b) const {
    return a.is_set && b.is_set ? State{T(function(a.value, b.value)), 1} : a.is_set ? a : b;
  }
  __device__ T result(State total, u64) const { return total.is_set ? total.value : if_empty; }
};

//: private Product
template <class T>
struct Product {
  struct State {
    decltype(wrapping(Widened<T>())) value;
    u32 is_set;  // Multiplying a complex number by 1 may change it, so padding is marked instead.
  };
  enum : bool { kCommutes = kind_of<T>() != kComplex, kAnyOrder = kind_of<T>() < kFloat };
  T value;

  __device__ Product(T value) : value(value) {}
  __device__ State leaf(u64) const { return {wrapping(Widened<T>(value)), 1}; }
  static __device__ State identity() { return {wrapping(Widened<T>(1)), 0}; }
  static __device__ State combine(State a, State b) {
    if constexpr (kind_of<T>() == kComplex) {
      if (!a.is_set || !b.is_set) return a.is_set ? a : b;
    }
    return {a.value * b.value, 1};
  }
  static __device__ Widened<T> result(State total, u64) {
    return with_plain_nan(Widened<T>(total.value));
  }
};

//: private extreme_of
// The value that no other is beyond.
template <class T, bool Largest>
__device__ T extreme_of() {
  static_assert(kind_of<T>() != kComplex, "complex numbers have no largest or smallest");
  if constexpr (kind_of<T>() == kFloat) {
    return T(bit_cast<float>(Largest ? 0x7f800000U : 0xff800000U));
  } else if constexpr (kind_of<T>() == kSigned) {
    return T((u64(1) << (8 * sizeof(T) - 1)) - Largest);
  } else {
    return T(Largest ? ~u64(0) : 0);
  }
}

//: private Extreme Largest Smallest
// NaN beats every number, and +0 is larger than -0, so the order does not matter.
template <class T, bool IsMax>
struct Extreme {
  using State = T;
  enum : bool { kCommutes = true, kAnyOrder = true, kIdempotent = true };
  T value;

  __device__ State leaf(u64) const { return value; }
  static __device__ State identity() { return extreme_of<T, !IsMax>(); }
  static __device__ State combine(T a, T b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (kind_of<T>() == kFloat && sizeof(T) == 4) {
      if (IsMax) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      if (!IsMax) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    if constexpr (kind_of<T>() == kFloat) {
      if (a == 0 && b == 0) return signbit(a) == IsMax ? b : a;
    }
    return IsMax ? maximum(a, b) : minimum(a, b);
  }
  static __device__ T result(State total, u64) {
    return with_plain_nan(total);
  }
};
template <class T>
struct Largest : Extreme<T, true> {
  __device__ Largest(T value) : Extreme<T, true>{value} {}
};
template <class T>
struct Smallest : Extreme<T, false> {
  __device__ Smallest(T value) : Extreme<T, false>{value} {}
};

//: private ArgExtreme ArgLargest ArgSmallest
template <class T, bool IsMax>
struct ArgExtreme {
  struct State {
    u64 position;
    T value;
  };
  enum : bool { kCommutes = false, kAnyOrder = false };
  T value;

  __device__ State leaf(u64 position) const { return {position, value}; }
  static __device__ State identity() { return {0, extreme_of<T, !IsMax>()}; }
  // The later value wins only if it is beyond the earlier, or is the first NaN.
  static __device__ State combine(State a, State b) {
    const bool wins = !(IsMax ? b.value <= a.value : b.value >= a.value) & (a.value == a.value);
    return {wins ? b.position : a.position, wins ? b.value : a.value};
  }
  static __device__ i64 result(State total, u64) { return i64(total.position); }
};
template <class T>
struct ArgLargest : ArgExtreme<T, true> {
  __device__ ArgLargest(T value) : ArgExtreme<T, true>{value} {}
};
template <class T>
struct ArgSmallest : ArgExtreme<T, false> {
  __device__ ArgSmallest(T value) : ArgExtreme<T, false>{value} {}
};

//: private Truth Any All
template <bool IsAll>
struct Truth {
  using State = u32;
  enum : bool { kCommutes = true, kAnyOrder = true, kIdempotent = true };
  bool value;

  template <class T>
  __device__ Truth(T value) : value(value != T()) {}
  __device__ State leaf(u64) const { return value; }
  static __device__ State identity() { return IsAll; }
  static __device__ State combine(State a, State b) { return IsAll ? a & b : a | b; }
  static __device__ bool result(State total, u64) { return total != 0; }
};
using Any = Truth<false>;
using All = Truth<true>;

//:
}  // namespace kgen::language
