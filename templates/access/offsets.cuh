// From a position in the domain to an element's offset in an operand.
//
// Here and in the kernels, a struct's constants are enumerators. NVRTC would put a static member in
// global memory, which makes each kernel slower to load.
#pragma once

#include "templates/base.cuh"

namespace kgen {

// As std::integer_sequence and make_integer_sequence. NVRTC spends milliseconds on each loop that
// it has to unroll, and next to nothing on a fold, so the smallest loops are written as folds.
template <int... I>
struct Sequence {};
template <int N, int... I>
struct MakeSequence : MakeSequence<N - 1, N - 1, I...> {};
template <int... I>
struct MakeSequence<0, I...> : Sequence<I...> {};

// Index arithmetic is unsigned and wraps. The final offset always fits, and is read as signed.
__device__ inline i32 as_signed(u32 n) {
  return i32(n);
}
__device__ inline i64 as_signed(u64 n) {
  return i64(n);
}

// Division by a constant that the host turned into a multiplier. The dividend's top bit is clear.
template <class Index>
struct Divider {
  Index multiplier;
  Index shift;

  __device__ Index operator()(Index n) const { return (mul_high(n, multiplier) + n) >> shift; }
};

// quotients[i] is a position divided by the extents of the i fastest axes. Coordinate i would be
// quotients[i] % extent[i], but Affine needs no remainders.
template <class Index, int Rank>
struct Point {
  Index quotients[Rank];
};

// The three offset maps. An operand that is dense in the order of the traversal is Linear.
struct Linear {
  template <class Index, int Rank>
  __device__ Index operator()(const Point<Index, Rank>& point) const {
    return point.quotients[0];
  }
  __device__ u32 inner_stride() const { return 1; }
};

// An operand with one element.
struct Fixed {
  template <class AnyPoint>
  __device__ u32 operator()(const AnyPoint&) const {
    return 0;
  }
  __device__ u32 inner_stride() const { return 0; }
};

// Any operand. jumps[i] = stride[i] - stride[i-1] * extent[i-1], which folds the remainders in.
template <class Index, int Rank>
struct Affine {
  Index origin;
  Index jumps[Rank];

  __device__ Index operator()(const Point<Index, Rank>& point) const {
    return sum(point, MakeSequence<Rank>());
  }
  template <int... Axis>
  __device__ Index sum(const Point<Index, Rank>& point, Sequence<Axis...>) const {
    return (origin + ... + (point.quotients[Axis] * jumps[Axis]));
  }
  __device__ Index inner_stride() const { return jumps[0]; }
};

}  // namespace kgen
