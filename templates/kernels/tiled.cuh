// The tiled shape: transposed inputs pass through shared memory, so that both sides move whole
// lines.
#pragma once

#include "templates/access/operands.cuh"
#include "templates/kernels/shared_tile.cuh"

namespace kgen {

// The outputs' side of a tile, which the inputs that are not staged follow too.
//
// `StepsPerBlock`: no run crosses a multiple of this many steps along the line. `Partial`: a run
// may reach past the end of the line. `Spread`: the lines that a warp takes are this far apart.
template <class Side, int Threads, int StepsPerBlock, bool VectorsCrossRows, bool Partial,
          int Spread>
struct Writing : Side {
  enum : int { kThreads = Threads, kDepth = 1, kStepsPerBlock = StepsPerBlock };
  enum : bool { kVectorsCrossRows = VectorsCrossRows, kPartial = Partial };
  enum : u32 { kLines = Side::kRuns / Side::kRunsPerLine };

  // Lines are dealt out in fours.
  static __device__ u32 line_at(u32 turn) {
    if constexpr (Spread == 1) {
      return turn;
    } else {
      return turn - turn % (4 * Spread) + turn % 4 * Spread + turn / 4 % Spread;
    }
  }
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

// The outputs' lines in one tile. If they start anywhere, the tile has a halo, and each line
// reaches back into it until it starts at a multiple of `Alignment` elements. `address` gives the
// low bits of the first output's.
template <class Writer, int Alignment, class Tiling, class Address>
struct Lines {
  using Tile = typename Tiling::Tile;
  using Run = TileRun<Tile, Writer>;
  enum : int { kPastHalo = Tiling::kHalo * Writer::kPeriod, kEnd = kPastHalo + Writer::kLine };

  const Tile& tile;
  const Address& address;
  // The stretch of each line that lies inside the outputs.
  i32 begin;
  i32 end;

  __device__ Lines(const Tile& tile, const Address& address) : tile(tile), address(address) {
    const auto first = as_signed(-tile.origin[Writer::kAlong] * Writer::kPeriod);
    const auto last = first + as_signed(tile.tiling.extents[Writer::kAlong] * Writer::kPeriod);
    begin = kPastHalo != 0 && first > 0 ? i32(first) : 0;
    end = last < kEnd ? i32(last) : kEnd;
  }

  template <class Element, class... Operands>
  __device__ __forceinline__ void write_runs(Operands&... operands) const {
#pragma unroll 1
    for (u32 number = threadIdx.x; number < Writer::kRuns; number += Writer::kThreads) {
      Run run{tile, Writer::line_at(number / Writer::kRunsPerLine), kPastHalo};
      if (!tile.template holds<Writer::kAlong>(run.cell())) continue;
      run.position -= u32(run.offset(address)) % Alignment;
      run.position += number % Writer::kRunsPerLine * Writer::kLanes;
      if (i32(run.position) < begin || i32(run.position) + Writer::kLanes > end) continue;
      (operands.fetch(0, run), ...);
      finish_run<Element>(0, run, Upto<Writer::kLanes>(), operands...);
    }
  }

  // What a line has before its first whole run and after its last is shared by a run's worth of
  // threads. Left to the thread whose run it is, it would hold up a whole warp.
  template <class Element, class... Operands>
  __device__ __forceinline__ void write_singles(Operands&... operands) const {
    constexpr int kLanes = Writer::kLanes;
    if (begin == 0 && end == kEnd) return;
#pragma unroll 1
    for (u32 number = threadIdx.x; number < Writer::kLines * kLanes; number += Writer::kThreads) {
      Run run{tile, number / kLanes, kPastHalo};
      if (!tile.template holds<Writer::kAlong>(run.cell())) continue;
      const i32 start = kPastHalo - u32(run.offset(address)) % Alignment;
      const i32 from = start > begin ? start : begin;
      const i32 to = start + i32(Writer::kLine) < end ? start + i32(Writer::kLine) : end;
      const i32 head = (start - from) & (kLanes - 1);
      const i32 in_runs = to - from > head ? (to - from - head) & -kLanes : 0;
#pragma unroll 1
      for (i32 single = number % kLanes; single < to - from - in_runs; single += kLanes) {
        run.position = from + single + (single < head ? 0 : in_runs);
        do_single<Element>(run, operands...);
      }
    }
  }
};

template <class Element, class Writer, int Alignment, class Tiling, class Address,
          class... Operands>
__device__ __forceinline__ void tiled(const Tiling& tiling, const Address& address,
                                      Operands&&... operands) {
  const auto tile = tiling.tile(blockIdx.x);

  await_prior_kernel();
  (start_loads(operands, tile), ...);
  (fill_shared(operands, tile), ...);
  __syncthreads();

  const Lines<Writer, Alignment, Tiling, Address> lines(tile, address);
  lines.template write_runs<Element>(operands...);
  if constexpr (Writer::kPartial) lines.template write_singles<Element>(operands...);
}

}  // namespace kgen
