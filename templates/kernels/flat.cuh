#pragma once

#include "templates/kernels/pointwise.cuh"

namespace kgen {

// The flat shape: each operand is one dense line, or one element.
template <class IndexType, int Lanes, int Depth>
struct Flat {
  using Index = IndexType;
  enum : int { kLanes = Lanes, kDepth = Depth };
  enum : bool { kVectorsCrossRows = false, kHasSingles = Lanes > 1 };

  Index count;
  Index head;  // Positions before the first output is aligned.

  __device__ Job<Index> job(Index number) const { return cut<Index, Lanes>(count, head, number); }
  __device__ Point<Index, 1> point(Index position) const { return {{position}}; }
};

}  // namespace kgen
