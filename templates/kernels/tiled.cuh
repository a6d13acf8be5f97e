// The tiled family: transposed inputs go through shared memory, so that both the loads and the
// stores are coalesced.
#pragma once

#include "templates/access/operands.cuh"
#include "templates/kernels/shared_tile.cuh"

namespace kgen {

// The outputs' side of a tile. Inputs that are not transposed are read in this order too.
//
// `Segment`: no vector crosses a multiple of this many steps along the line axis. `Partial`: a line
// may end inside a vector. `Swizzle`: the lines that a warp takes together are this far apart.
template <class Side, int Threads, int Segment, bool VectorsCrossRows, bool Partial, int Swizzle>
struct OutputSide : Side {
  enum : int { kThreads = Threads, kUnroll = 1, kSegment = Segment };
  enum : bool { kVectorsCrossRows = VectorsCrossRows, kPartial = Partial };
  enum : u32 { kLines = Side::kVectors / Side::kVectorsPerLine };

  // Against bank conflicts: neighbouring lines of small elements would share a bank.
  static __device__ u32 swizzled(u32 line) {
    if constexpr (Swizzle == 1) {
      return line;
    } else {
      return line - line % (4 * Swizzle) + line % 4 * Swizzle + line / 4 % Swizzle;
    }
  }
};

// The two phases of loading a TransposedInput. They do nothing for other operands.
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

// The outputs' lines in one tile. If they are misaligned, the tile has a halo, and each line shifts
// back into it until it starts at a multiple of `Alignment` elements. `address` maps a cell to the
// first output's low address bits.
template <class Writer, int Alignment, class Tile, class Address>
struct OutputLines {
  using Vector = TileVector<Tile, Writer>;
  enum : int {
    kPastHalo = Tile::kHalo * Writer::kWholeCells,
    kEnd = kPastHalo + Writer::kLineCells
  };

  const Tile& tile;
  const Address& address;
  // The part of each line that lies inside the outputs.
  i32 begin;
  i32 end;

  __device__ OutputLines(const Tile& tile, const Address& address) : tile(tile), address(address) {
    const auto first = as_signed(-tile.origin[Writer::kLineAxis] * Writer::kWholeCells);
    const auto last =
        first + as_signed(tile.geometry.extents[Writer::kLineAxis] * Writer::kWholeCells);
    begin = kPastHalo != 0 && first > 0 ? i32(first) : 0;
    end = last < kEnd ? i32(last) : kEnd;
  }

  template <class Element, class... Operands>
  __device__ __forceinline__ void write_vectors(Operands&... operands) const {
#pragma unroll 1
    for (u32 number = threadIdx.x; number < Writer::kVectors; number += Writer::kThreads) {
      Vector vector{tile, Writer::swizzled(number / Writer::kVectorsPerLine), kPastHalo};
      if (!tile.template in_bounds<Writer::kLineAxis>(vector.cell())) continue;
      vector.position -= u32(vector.offset(address)) % Alignment;
      vector.position += number % Writer::kVectorsPerLine * Writer::kWidth;
      if (i32(vector.position) < begin || i32(vector.position) + Writer::kWidth > end) continue;
      (operands.fetch(0, vector), ...);
      compute_vector<Element>(0, vector, MakeSequence<Writer::kWidth>(), operands...);
    }
  }

  // Tail elements, before a line's first whole vector and after its last, get a thread each. One
  // thread looping over them would stall its warp.
  template <class Element, class... Operands>
  __device__ __forceinline__ void write_tails(Operands&... operands) const {
    constexpr int kWidth = Writer::kWidth;
    constexpr i32 kLine = Writer::kLineCells;
    if (begin == 0 && end == kEnd) return;
#pragma unroll 1
    for (u32 number = threadIdx.x; number < Writer::kLines * kWidth; number += Writer::kThreads) {
      Vector vector{tile, number / kWidth, kPastHalo};
      if (!tile.template in_bounds<Writer::kLineAxis>(vector.cell())) continue;
      const i32 start = kPastHalo - u32(vector.offset(address)) % Alignment;
      const i32 from = start > begin ? start : begin;
      const i32 to = start + kLine < end ? start + kLine : end;
      const i32 peeled = (start - from) & (kWidth - 1);
      const i32 in_vectors = to - from > peeled ? (to - from - peeled) & -kWidth : 0;
#pragma unroll 1
      for (i32 tail = number % kWidth; tail < to - from - in_vectors; tail += kWidth) {
        vector.position = from + tail + (tail < peeled ? 0 : in_vectors);
        compute_tail<Element>(vector, operands...);
      }
    }
  }
};

template <class Element, class Writer, int Alignment, class Tile, class Address, class... Operands>
__device__ __forceinline__ void tiled(const Tile& tile, const Address& address,
                                      Operands&&... operands) {
  await_prior_kernel();
  (start_loads(operands, tile), ...);
  (fill_shared(operands, tile), ...);
  __syncthreads();

  const OutputLines<Writer, Alignment, Tile, Address> lines(tile, address);
  lines.template write_vectors<Element>(operands...);
  if constexpr (Writer::kPartial) lines.template write_tails<Element>(operands...);
}

}  // namespace kgen
