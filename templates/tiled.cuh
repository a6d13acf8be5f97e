// The tiled shape: transposed inputs pass through shared memory, so that both sides move whole
// lines.
#pragma once

#include "operands.cuh"
#include "staged.cuh"

namespace kgen {

// The outputs' side of a tile, which the inputs that are not staged follow too.
//
// `StepsPerBlock`: no run crosses a multiple of this many steps along the line. `Partial`: a run
// may reach past the end of the line.
template <class Side, int Threads, int StepsPerBlock, bool RunsCrossRows, bool Partial>
struct Writing : Side {
  enum : int { kThreads = Threads, kDepth = 1, kStepsPerBlock = StepsPerBlock };
  enum : bool { kRunsCrossRows = RunsCrossRows, kPartial = Partial };
};

// The two steps of staging, which do nothing for other operands.
template <class Operand, class Tile>
__device__ auto start_loads(Operand& operand, const Tile& tile)
    -> decltype(operand.start_loads(tile)) {
  operand.start_loads(tile);
}
template <class Operand, class Tile>
__device__ auto fill_shared(Operand& operand, const Tile& tile)
    -> decltype(operand.fill_shared(tile)) {
  operand.fill_shared(tile);
}
template <class Operand, class Tile>
__device__ void start_loads(const Operand&, const Tile&) {}
template <class Operand, class Tile>
__device__ void fill_shared(const Operand&, const Tile&) {}

// If the outputs' lines start anywhere, the tile has a halo, and each line reaches back into it
// until it starts at a multiple of `Alignment` elements. `address` gives the low bits of the first
// output's.
template <class Element, class Writer, int Alignment, class Tiling, class Address,
          class... Operands>
__device__ __forceinline__ void tiled(const Tiling& tiling, const Address& address,
                                      Operands&&... operands) {
  using Index = typename Tiling::Index;
  using Run = TileRun<typename Tiling::Tile, Writer>;
  constexpr int kLanes = Writer::kLanes;
  const auto tile = tiling.tile(blockIdx.x);

  await_prior_kernel();
  (start_loads(operands, tile), ...);
  (fill_shared(operands, tile), ...);
  __syncthreads();

  // The stretch of each line that lies inside the outputs.
  const auto begin = as_signed(-tile.origin[Writer::kAlong] * Writer::kPeriod);
  const auto end = begin + as_signed(tiling.extents[Writer::kAlong] * Writer::kPeriod);

#pragma unroll 1
  for (u32 number = threadIdx.x; number < Writer::kRuns; number += Writer::kThreads) {
    Run run{tile, number / Writer::kRunsPerLine, Tiling::kHalo * Writer::kPeriod};
    if (!tile.template holds<Writer::kAlong>(run.cell())) continue;
    run.position -= u32(Index(run.offset(address)) % Alignment);
    run.position += number % Writer::kRunsPerLine * kLanes;

    const i32 first = run.position;
    if ((Tiling::kHalo == 0 || first >= begin) && first + kLanes <= end) {
      (operands.fetch(0, run), ...);
      finish_run<Element>(0, run, Upto<kLanes>(), operands...);
    } else if constexpr (Writer::kPartial) {
      const i32 stop = first + kLanes < end ? first + kLanes : i32(end);
#pragma unroll 1
      for (run.position = first < begin ? begin : first; i32(run.position) < stop; ++run.position) {
        do_single<Element>(run, operands...);
      }
    }
  }
}

}  // namespace kgen
