// From a position in the iteration to an offset in an operand.
//
// Here and in the kernel shapes, a struct's constants are enumerators. NVRTC would give a static
// member a place in global memory, which makes each kernel slower to load.
#pragma once

#include "templates/base.cuh"

namespace kgen {

// `Upto<N>()` is 0, 1, ... N - 1 as a parameter pack. NVRTC spends milliseconds on each loop that
// it has to unroll, and next to nothing on a fold, so the smallest loops are written as folds.
template <int... I>
struct Numbers {};
template <int N, int... I>
struct Upto : Upto<N - 1, N - 1, I...> {};
template <int... I>
struct Upto<0, I...> : Numbers<I...> {};

// Index arithmetic is unsigned and wraps. Only a finished offset, which always fits, has a sign.
__device__ inline i32 as_signed(u32 n) {
  return i32(n);
}
__device__ inline i64 as_signed(u64 n) {
  return i64(n);
}

// Division by a number that the host knew, for dividends whose top bit is clear.
template <class Index>
struct Divider {
  Index multiplier;
  Index shift;

  __device__ Index operator()(Index n) const { return (mul_high(n, multiplier) + n) >> shift; }
};

// A position as the number of steps that each axis has taken, fastest axis first. Steps are counted
// without wrapping, so no remainder is ever needed.
template <class Index, int Rank>
struct Point {
  Index steps[Rank];
};

// An operand that is dense in the order of the iteration.
struct Linear {
  template <class Index, int Rank>
  __device__ Index operator()(const Point<Index, Rank>& point) const {
    return point.steps[0];
  }
  __device__ u32 inner_stride() const { return 1; }
};

// An operand with one element.
struct Fixed {
  template <class Index, int Rank>
  __device__ Index operator()(const Point<Index, Rank>&) const {
    return 0;
  }
  __device__ u32 inner_stride() const { return 0; }
};

// Any operand. A jump is an axis's stride, less what the axis before it has added when it wraps.
template <class Index, int Rank>
struct Affine {
  Index origin;
  Index jumps[Rank];

  __device__ Index operator()(const Point<Index, Rank>& point) const {
    return sum(point, Upto<Rank>());
  }
  template <int... Axis>
  __device__ Index sum(const Point<Index, Rank>& point, Numbers<Axis...>) const {
    return (origin + ... + (point.steps[Axis] * jumps[Axis]));
  }
  __device__ Index inner_stride() const { return jumps[0]; }
};

}  // namespace kgen
