#pragma once

#include "templates/kernels/pointwise.cuh"

namespace kgen {

// The general kernel: one element at a time, with the rank as an argument, so any layout will do.
template <class Geometry, int MaxRank, int Unroll>
struct General {
  using Index = u64;
  enum : int { kWidth = 1, kUnroll = Unroll };
  enum : bool { kVectorsCrossRows = true, kHasTail = false };

  const Geometry& geometry;

  struct Position {
    const Geometry& geometry;
    u64 position;
  };

  // Affine with a run-time rank. It holds a reference, since a copy would go to local memory.
  struct Map {
    const Affine<u64, MaxRank>& affine;

    __device__ u64 operator()(Position at) const {
      u64 offset = affine.origin;
#pragma unroll 1
      for (u64 axis = 0; axis < at.geometry.rank; ++axis) {
        offset += at.position * affine.jumps[axis];
        at.position = at.geometry.by_extent[axis](at.position);
      }
      return offset;
    }
  };

  __device__ WorkItem<u64> item(u64 number) const {
    return {number, number < geometry.count, false};
  }
  __device__ Position point(u64 position) const {
    return {geometry, position};
  }
};

}  // namespace kgen
