// From a position in the iteration to an offset in an operand.
#pragma once

#include "base.cuh"

namespace kgen {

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
    Index offset = origin;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) offset += point.steps[axis] * jumps[axis];
    return offset;
  }
  __device__ Index inner_stride() const {
    return jumps[0];
  }
};

}  // namespace kgen
