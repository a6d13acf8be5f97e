// The geometry of the tiled shape.
//
// Axes are gathered into four groups, each counted through like one long axis. R is a very short
// fastest axis that all operands share, if there is one. X is what comes next in the first output,
// Y what comes next in a transposed input, and Z is everything else. A tile is a box in these four.
#pragma once

#include "templates/access/offsets.cuh"

namespace kgen {

enum Group { kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis };

// A number for each group, known when the kernel is compiled.
template <int A, int B, int C, int D>
struct Four {
  enum : int { kProduct = A * B * C * D, kSum = A + B + C + D };
  static constexpr __device__ int at(int i) { return i == 0 ? A : i == 1 ? B : i == 2 ? C : D; }
};

// A position inside a tile.
struct Cell {
  u32 in[4];
};

// The order in which one side of the transposition goes through a tile. The first `Whole` groups
// lie in the tile entirely; with the next one they form a line, which is cut into runs.
template <class Box, class Order, int Whole, int Lanes>
struct Side {
  static constexpr __device__ int span(int groups) {
    int cells = 1;
    for (int i = 0; i < groups; ++i) cells *= Box::at(Order::at(i));
    return cells;
  }

  static constexpr __device__ int place_of(int group) {
    return group == Order::at(0) ? 0 : group == Order::at(1) ? 1 : group == Order::at(2) ? 2 : 3;
  }

  enum : int { kLanes = Lanes, kAlong = Order::at(Whole) };
  enum : u32 {
    kPeriod = span(Whole),
    kLine = span(Whole + 1),
    kRunsPerLine = kLine / Lanes,
    kRuns = Box::kProduct / Lanes
  };

  // Cells between neighbours in a group.
  static constexpr __device__ u32 stride(int group) { return span(place_of(group)); }

  // A position may lie past the end of its line, in a halo.
  template <int G>
  static __device__ u32 coordinate(u32 line, u32 position) {
    constexpr int kPlace = place_of(G);
    constexpr u32 kExtent = Box::at(G);
    constexpr u32 kStride = stride(G);
    if constexpr (kExtent == 1) {
      return 0;
    } else {
      const u32 steps =
          kPlace <= Whole ? position / kStride : line / (kPlace > Whole ? kStride / kLine : 1);
      return kPlace == Whole || kStride * kExtent == Box::kProduct ? steps : steps % kExtent;
    }
  }

  static __device__ Cell cell(u32 line, u32 position) {
    return {{coordinate<kInnerAxis>(line, position), coordinate<kWriteAxis>(line, position),
             coordinate<kReadAxis>(line, position), coordinate<kOuterAxis>(line, position)}};
  }

  static __device__ u32 number(const Cell& cell) {
    enum : u32 { kOfX = stride(kWriteAxis), kOfY = stride(kReadAxis), kOfZ = stride(kOuterAxis) };
    return cell.in[kInnerAxis] + cell.in[kWriteAxis] * kOfX + cell.in[kReadAxis] * kOfY +
           cell.in[kOuterAxis] * kOfZ;
  }
};

// Where an axis belongs, given how many axes each group has.
template <class Ranks, int Axis>
struct AxisPlace {
  enum : int {
    kStartOfX = Ranks::at(kInnerAxis),
    kStartOfY = kStartOfX + Ranks::at(kWriteAxis),
    kStartOfZ = kStartOfY + Ranks::at(kReadAxis)
  };
  enum : int { kGroup = (Axis >= kStartOfX) + (Axis >= kStartOfY) + (Axis >= kStartOfZ) };
  enum : bool {
    kIsFirst = Axis == 0 || Axis == kStartOfX || Axis == kStartOfY || Axis == kStartOfZ
  };
};

// The tiles of one launch. `Steps` is how far apart they are. With a halo, each also holds that
// many cells before its start in `HaloGroup`.
template <class IndexType, class Ranks, class Steps, int HaloGroup = kInnerAxis, int Halo = 0>
struct Tiling {
  using Index = IndexType;
  enum : int { kRank = Ranks::kSum, kHalo = Halo };

  Index extents[4];
  // Tiles are numbered through a stack of `1 << stack_shift` in Z; then along a row, which lies in
  // X or Y; then through the rows of a plane; then through Z.
  Index stack_shift;
  Index rows_lie_in_y;
  Index row_length;
  Index rows;
  Divider<Index> by_row_length;
  Divider<Index> by_rows;
  Divider<Index> by_extent[kRank];  // Of the axis before, in the same group.

  struct Tile {
    const Tiling& tiling;
    Index origin[4];

    template <int Ignored = kInnerAxis, int G = kWriteAxis>
    __device__ bool holds(const Cell& cell) const {
      constexpr bool kChecked = G != Ignored && Steps::at(G) != 1;
      const bool inside = !kChecked || origin[G] + cell.in[G] < tiling.extents[G];
      if constexpr (G == kOuterAxis) {
        return inside;
      } else {
        return inside & holds<Ignored, G + 1>(cell);
      }
    }

    __device__ Point<Index, kRank> point(const Cell& cell) const {
      return point(cell, Upto<kRank>());
    }

    // A group's first axis counts as the group does, and each other axis follows from the last.
    template <int... Axis>
    __device__ Point<Index, kRank> point(const Cell& cell, Numbers<Axis...>) const {
      Index steps = 0;
      const Index at[] = {
          origin[kInnerAxis] + cell.in[kInnerAxis], origin[kWriteAxis] + cell.in[kWriteAxis],
          origin[kReadAxis] + cell.in[kReadAxis], origin[kOuterAxis] + cell.in[kOuterAxis]};
      return {{(steps = AxisPlace<Ranks, Axis>::kIsFirst ? at[AxisPlace<Ranks, Axis>::kGroup]
                                                         : tiling.by_extent[Axis](steps))...}};
    }
  };

  __device__ Tile tile(Index number) const {
    constexpr Index kStepX = Steps::at(kWriteAxis);
    constexpr Index kStepY = Steps::at(kReadAxis);
    constexpr Index kStepZ = Steps::at(kOuterAxis);
    const Index stack = kStepZ == 1 ? number : number >> stack_shift;
    const Index row = by_row_length(stack);
    const Index plane = by_rows(row);
    const Index z = kStepZ == 1 ? plane : number + ((plane - stack) << stack_shift);
    const Index in_row = stack - row * row_length;
    const Index in_plane = row - plane * rows;
    const Index x = rows_lie_in_y ? in_plane : in_row;
    const Index y = rows_lie_in_y ? in_row : in_plane;
    Tile tile{*this, {0, x * kStepX, y * kStepY, z * kStepZ}};
    tile.origin[HaloGroup] -= Halo;
    return tile;
  }
};

template <class Tile, class SideType>
struct TileRun {
  using Side = SideType;

  const Tile& tile;
  u32 line;
  u32 position;

  __device__ Cell cell(int lane = 0) const { return Side::cell(line, position + lane); }

  template <class Map>
  __device__ auto offset(const Map& map, int lane = 0) const {
    if constexpr (Side::kVectorsCrossRows) {
      return as_signed(map(tile.point(cell(lane))));
    } else {
      return as_signed(map(tile.point(cell())) + lane * map.inner_stride());
    }
  }
};

}  // namespace kgen
