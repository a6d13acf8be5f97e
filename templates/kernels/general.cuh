#pragma once

#include "templates/kernels/pointwise.cuh"

namespace kgen {

// The general shape: one element at a time, with the rank as an argument, so any layout will do.
template <int MaxRank, int Depth>
struct General {
  using Index = u64;
  enum : int { kLanes = 1, kDepth = Depth };
  enum : bool { kVectorsCrossRows = true, kHasSingles = false };

  u64 count;
  u64 rank;
  Divider<u64> by_extent[MaxRank];

  struct Position {
    const General& walk;
    u64 position;
  };

  // As Affine. It refers to the kernel's arguments, since a copy would go to local memory.
  struct Map {
    const Affine<u64, MaxRank>& affine;

    __device__ u64 operator()(Position at) const {
      u64 offset = affine.origin;
#pragma unroll 1
      for (u64 axis = 0; axis < at.walk.rank; ++axis) {
        offset += at.position * affine.jumps[axis];
        at.position = at.walk.by_extent[axis](at.position);
      }
      return offset;
    }
  };

  __device__ Job<u64> job(u64 number) const {
    return {number, number < count, false};
  }
  __device__ Position point(u64 position) const {
    return {*this, position};
  }
};

}  // namespace kgen
