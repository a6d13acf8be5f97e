#pragma once

#include "templates/kernels/pointwise.cuh"

namespace kgen {

// The flat family: each operand is contiguous, or one element. The first `peeled` of the `count`
// positions come before the primary output's first aligned address.
template <class Geometry, int Width, int Unroll>
struct Flat {
  using Index = typename Geometry::Index;
  enum : int { kWidth = Width, kUnroll = Unroll };
  enum : bool { kVectorsCrossRows = false, kHasTail = Width > 1 };

  const Geometry& geometry;

  __device__ WorkItem<Index> item(Index number) const {
    return split<Index, Width>(geometry.count, geometry.peeled, number);
  }
  __device__ Point<Index, 1> point(Index position) const { return {{position}}; }
};

}  // namespace kgen
