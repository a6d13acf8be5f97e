// The geometry of the tiled shape.
//
// Axes are gathered into four groups, each counted through like one long axis. R is a very short
// fastest axis that all operands share, if there is one. X is what comes next in the first output,
// Y what comes next in a transposed input, and Z is everything else. A tile is a box in these four.
#pragma once

#include "geometry.cuh"

namespace kgen {

enum Group { kR, kX, kY, kZ };

// A number for each group, known when the kernel is compiled.
template <int A, int B, int C, int D>
struct Four {
  static constexpr int kProduct = A * B * C * D;
  static constexpr int kSum = A + B + C + D;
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

  // Cells between neighbours in a group.
  static constexpr __device__ int stride(int group) {
    int i = 0;
    while (Order::at(i) != group) ++i;
    return span(i);
  }

  static constexpr int kLanes = Lanes;
  static constexpr int kAlong = Order::at(Whole);
  static constexpr u32 kPeriod = span(Whole);
  static constexpr u32 kRunsPerLine = span(Whole + 1) / Lanes;
  static constexpr u32 kRuns = Box::kProduct / Lanes;

  static __device__ Cell cell(u32 line, u32 position) {
    Cell cell;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 extent = Box::at(Order::at(i));
      u32& rest = i <= Whole ? position : line;
      const bool is_last = i == Whole || i == 3;
      cell.in[Order::at(i)] = extent == 1 ? 0 : is_last ? rest : rest % extent;
      rest /= extent;
    }
    return cell;
  }

  static __device__ u32 number(const Cell& cell) {
    using Strides = Four<stride(kR), stride(kX), stride(kY), stride(kZ)>;
    u32 number = 0;
#pragma unroll
    for (int group = kR; group <= kZ; ++group) number += cell.in[group] * Strides::at(group);
    return number;
  }
};

// The tiles of one launch. `Steps` is how far apart they are. With a halo, each also holds that
// many cells before its start in `HaloGroup`.
template <class IndexType, class Ranks, class Steps, int HaloGroup = kR, int Halo = 0>
struct Tiling {
  using Index = IndexType;
  static constexpr int kRank = Ranks::kSum;
  static constexpr int kHalo = Halo;

  Index extents[4];
  Index tiles_x;
  Index tiles_y;
  Divider<Index> by_tiles_x;
  Divider<Index> by_tiles_y;
  Index
      stack_shift;  // Tiles are numbered through a stack of `1 << stack_shift` in Z, then X, Y, Z.
  Divider<Index> by_extent[kRank];

  struct Tile {
    const Tiling& tiling;
    Index origin[4];

    __device__ bool holds(const Cell& cell, int ignored_group = kR) const {
      bool inside = true;
#pragma unroll
      for (int group = kX; group <= kZ; ++group) {
        if (group == ignored_group || Steps::at(group) == 1) continue;
        inside &= origin[group] + cell.in[group] < tiling.extents[group];
      }
      return inside;
    }

    __device__ Point<Index, kRank> point(const Cell& cell) const {
      Point<Index, kRank> point;
      int axis = 0;
#pragma unroll
      for (int group = kR; group <= kZ; ++group) {
        Index steps = origin[group] + cell.in[group];
#pragma unroll
        for (int i = 0; i < Ranks::at(group); ++i, ++axis) {
          point.steps[axis] = steps;
          steps = tiling.by_extent[axis](steps);
        }
      }
      return point;
    }
  };

  __device__ Tile tile(Index number) const {
    const Index stack = Steps::at(kZ) == 1 ? number : number >> stack_shift;
    const Index row = by_tiles_x(stack);
    const Index plane = by_tiles_y(row);
    const Index z = Steps::at(kZ) == 1 ? plane : number + ((plane - stack) << stack_shift);
    Tile tile{*this,
              {0, (stack - row * tiles_x) * Steps::at(kX), (row - plane * tiles_y) * Steps::at(kY),
               z * Steps::at(kZ)}};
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
    if constexpr (Side::kRunsCrossRows) {
      return as_signed(map(tile.point(cell(lane))));
    } else {
      return as_signed(map(tile.point(cell())) + lane * map.inner_stride());
    }
  }
};

}  // namespace kgen
