// How a block splits an output's lines into aligned vectors and tail elements.
#pragma once

#include "templates/kernels/tiled/tile.cuh"

namespace kgen {

// A side that stores. Each line's vectors start where the output's address is a multiple of
// `Alignment` elements; 1 means that all lines are aligned already. `Partial`: a line may have tail
// elements. `Swizzle`: the lines that a warp takes together are this far apart.
template <class Side, int Threads, int Alignment, bool Partial, int Swizzle = 1>
struct OutputSide : Side {
  enum : int { kThreads = Threads, kAlignment = Alignment };
  enum : bool { kPartial = Partial, kVectorsCrossRows = false };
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

// `address` maps a cell to the output's low address bits. If the tile has a halo, a misaligned line
// shifts back into it, and the next tile takes its end. Without one, its start is peeled.
template <class Side, class Tile, class Address>
struct OutputLines {
  using Vector = TileVector<Tile, Side>;
  enum : int {
    kWidth = Side::kWidth,
    kPastHalo = Tile::kHalo * Side::kWholeCells,
    kEnd = kPastHalo + Side::kLineCells
  };

  const Tile& tile;
  const Address& address;
  // The part of each line that lies inside the output.
  i32 begin;
  i32 end;

  __device__ OutputLines(const Tile& tile, const Address& address) : tile(tile), address(address) {
    const auto first = as_signed(-tile.origin[Side::kLineAxis] * Side::kWholeCells);
    const auto last = first + as_signed(tile.geometry.extents[Side::kLineAxis] * Side::kWholeCells);
    begin = kPastHalo != 0 && first > 0 ? i32(first) : 0;
    end = last < kEnd ? i32(last) : kEnd;
  }

  __device__ bool has_line(u32 line) const {
    return tile.template in_bounds<Side::kLineAxis>(Side::cell(line, kPastHalo));
  }

  // The position of the line's first vector.
  __device__ i32 start_of(u32 line) const {
    const u32 bits = u32(Vector{tile, line, kPastHalo}.offset(address));
    return kPastHalo != 0 ? kPastHalo - bits % Side::kAlignment : -bits % Side::kAlignment;
  }

  // Neighbouring numbers are neighbours in memory. Use the vector only if `has_vector` allows it.
  __device__ Vector vector(u32 number) const {
    const u32 line = Side::swizzled(number / Side::kVectorsPerLine);
    return {tile, line, start_of(line) + number % Side::kVectorsPerLine * kWidth};
  }
  __device__ bool has_vector(const Vector& vector) const {
    return has_line(vector.line) && i32(vector.position) >= begin &&
           i32(vector.position) + kWidth <= end;
  }

  // Tail elements, before a line's first whole vector and after its last, get a thread each. One
  // thread looping over them would stall its warp.
  template <class Visit>
  __device__ __forceinline__ void for_each_tail(Visit visit) const {
    constexpr i32 kLine = Side::kLineCells;
    constexpr bool kPeels = kPastHalo == 0 && Side::kAlignment != 1;
    if (!kPeels && begin == 0 && end == kEnd) return;
#pragma unroll 1
    for (u32 number = threadIdx.x; number < Side::kLines * kWidth; number += Side::kThreads) {
      const u32 line = number / kWidth;
      if (!has_line(line)) continue;
      const i32 start = start_of(line);
      const i32 from = !kPeels && start > begin ? start : begin;
      const i32 to = start + kLine < end ? start + kLine : end;
      const i32 peeled = (start - from) & (kWidth - 1);
      const i32 in_vectors = to - from > peeled ? (to - from - peeled) & -kWidth : 0;
#pragma unroll 1
      for (i32 tail = number % kWidth; tail < to - from - in_vectors; tail += kWidth)
        visit(Vector{tile, line, u32(from + tail + (tail < peeled ? 0 : in_vectors))});
    }
  }
};

}  // namespace kgen
