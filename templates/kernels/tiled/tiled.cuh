// The tiled family: transposed operands go through shared memory, so that all loads and stores are
// coalesced. The expression runs in the primary output's order, in which the other operands go
// straight between global memory and registers.
#pragma once

#include "templates/access/operands.cuh"
#include "templates/kernels/tiled/output_lines.cuh"
#include "templates/kernels/tiled/shared_tile.cuh"

namespace kgen {

// The primary output's side. No vector crosses a multiple of `Segment` steps along its line axis.
template <class Output, int Segment, bool VectorsCrossRows>
struct DirectSide : Output {
  enum : int { kUnroll = 1, kSegment = Segment };
  enum : bool { kVectorsCrossRows = VectorsCrossRows };
};

template <class Operand, class Tile>
__device__ void start_loads(Operand& operand, const Tile& tile) {
  if constexpr (SharedMemoryUse<Operand>::kFills) operand.start_loads(tile);
}
template <class Operand, class Tile>
__device__ void fill_shared(Operand& operand, const Tile& tile) {
  if constexpr (SharedMemoryUse<Operand>::kFills) operand.fill_shared(tile);
}
template <class Operand, class Tile>
__device__ void drain_shared(Operand& operand, const Tile& tile) {
  if constexpr (SharedMemoryUse<Operand>::kDrains) operand.drain_shared(tile);
}

template <class Element, class Side, class Lines, class... Operands>
__device__ __forceinline__ void compute_tile(const Lines& lines, Operands&... operands) {
#pragma unroll 1
  for (u32 number = threadIdx.x; number < Side::kVectors; number += Side::kThreads) {
    const auto vector = lines.vector(number);
    if (!lines.has_vector(vector)) continue;
    (operands.fetch(0, vector), ...);
    compute_vector<Element>(0, vector, MakeSequence<Side::kWidth>(), operands...);
  }
  if constexpr (Side::kPartial) {
    lines.for_each_tail([&](const auto& tail) __attribute__((always_inline)) {
      compute_tail<Element>(tail, operands...);
    });
  }
}

template <class Element, class Side, class Tile, class Address, class... Operands>
__device__ __forceinline__ void tiled(const Tile& tile, const Address& address,
                                      Operands&&... operands) {
  await_prior_kernel();
  if constexpr ((SharedMemoryUse<Operands>::kFills || ...)) {
    (start_loads(operands, tile), ...);
    (fill_shared(operands, tile), ...);
    __syncthreads();
  }
  compute_tile<Element, Side>(OutputLines<Side, Tile, Address>(tile, address), operands...);
  if constexpr ((SharedMemoryUse<Operands>::kDrains || ...)) {
    __syncthreads();
    (drain_shared(operands, tile), ...);
  }
}

}  // namespace kgen
