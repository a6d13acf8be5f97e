// The geometry of the tiled family; docs/kernels.md has a figure.
//
// A tile has four axes, each made of some of the layout's axes, flattened. The inner axis is a very
// short fastest axis that both sides share, such as a pixel's channels. After it, the write axis is
// the first output's fastest, and the read axis a transposed input's. The outer axis is all the
// rest. A cell is a position in a tile, and a step is a move of one along a tile axis.
#pragma once

#include "templates/access/offsets.cuh"

namespace kgen {

enum TileAxis { kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis };

// A compile-time number for each axis of a tile.
template <int A, int B, int C, int D>
struct PerAxis {
  enum : int { kProduct = A * B * C * D, kSum = A + B + C + D };
  static constexpr __device__ int at(int i) { return i == 0 ? A : i == 1 ? B : i == 2 ? C : D; }
};

struct Cell {
  u32 at[4];
};

// A side is the outputs or one transposed input. `Order` lists the tile's axes from its fastest.
// One tile covers all of the first `Whole` axes. With the next axis they form a line, which is
// contiguous in that side's memory and is split into vectors.
template <class Extents, class Order, int Whole, int Width>
struct Side {
  static constexpr __device__ int cells_in(int axes) {
    int cells = 1;
    for (int i = 0; i < axes; ++i) cells *= Extents::at(Order::at(i));
    return cells;
  }
  static constexpr __device__ int order_of(int axis) {
    return axis == Order::at(0) ? 0 : axis == Order::at(1) ? 1 : axis == Order::at(2) ? 2 : 3;
  }

  enum : int { kWidth = Width, kLineAxis = Order::at(Whole) };
  enum : u32 {
    kWholeCells = cells_in(Whole),
    kLineCells = cells_in(Whole + 1),
    kVectorsPerLine = kLineCells / Width,
    kVectors = Extents::kProduct / Width
  };

  static constexpr __device__ u32 stride(int axis) { return cells_in(order_of(axis)); }

  // With a halo, a position may lie past the end of its line.
  template <int Axis>
  static __device__ u32 coordinate(u32 line, u32 position) {
    constexpr int kOrder = order_of(Axis);
    constexpr u32 kExtent = Extents::at(Axis);
    constexpr u32 kStride = stride(Axis);
    if constexpr (kExtent == 1) {
      return 0;
    } else {
      const u32 quotient =
          kOrder <= Whole ? position / kStride : line / (kOrder > Whole ? kStride / kLineCells : 1);
      return kOrder == Whole || kStride * kExtent == Extents::kProduct ? quotient
                                                                       : quotient % kExtent;
    }
  }

  static __device__ Cell cell(u32 line, u32 position) {
    return {{coordinate<kInnerAxis>(line, position), coordinate<kWriteAxis>(line, position),
             coordinate<kReadAxis>(line, position), coordinate<kOuterAxis>(line, position)}};
  }

  // The cell's linear index in this side's order.
  static __device__ u32 index_of(const Cell& cell) {
    enum : u32 {
      kWrite = stride(kWriteAxis),
      kRead = stride(kReadAxis),
      kOuter = stride(kOuterAxis)
    };
    return cell.at[kInnerAxis] + cell.at[kWriteAxis] * kWrite + cell.at[kReadAxis] * kRead +
           cell.at[kOuterAxis] * kOuter;
  }
};

// The tile axis that a layout's axis is part of, given how many parts each tile axis has.
template <class Ranks, int Axis>
struct TileAxisOf {
  enum : int {
    kWriteStart = Ranks::at(kInnerAxis),
    kReadStart = kWriteStart + Ranks::at(kWriteAxis),
    kOuterStart = kReadStart + Ranks::at(kReadAxis)
  };
  enum : int { kAxis = (Axis >= kWriteStart) + (Axis >= kReadStart) + (Axis >= kOuterStart) };
  enum : bool {
    kIsFirst = Axis == 0 || Axis == kWriteStart || Axis == kReadStart || Axis == kOuterStart
  };
};

// One block's tile. Tiles are `Steps` apart; with a halo, each also holds that many cells before
// its start along `HaloAxis`.
template <class Geometry, class Ranks, class Steps, int HaloAxis = kInnerAxis, int Halo = 0>
struct Tile {
  using Index = typename Geometry::Index;
  enum : int { kRank = Ranks::kSum, kHalo = Halo };

  const Geometry& geometry;
  Index origin[4];

  // Block order, fastest first: a stack of `1 << stack_shift` tiles along the outer axis, the write
  // and read axes (the grid's columns and rows, or the reverse), then the rest of the outer axis.
  static __device__ Tile of_block(const Geometry& geometry, Index block) {
    constexpr Index kWriteStep = Steps::at(kWriteAxis);
    constexpr Index kReadStep = Steps::at(kReadAxis);
    constexpr Index kOuterStep = Steps::at(kOuterAxis);
    const Index stack = kOuterStep == 1 ? block : block >> geometry.stack_shift;
    const Index all_rows = geometry.by_grid_columns(stack);
    const Index plane = geometry.by_grid_rows(all_rows);
    const Index outer = kOuterStep == 1 ? plane : block + ((plane - stack) << geometry.stack_shift);
    const Index column = stack - all_rows * geometry.grid_columns;
    const Index row = all_rows - plane * geometry.grid_rows;
    const Index write = geometry.read_axis_first ? row : column;
    const Index read = geometry.read_axis_first ? column : row;
    Tile tile{geometry, {0, write * kWriteStep, read * kReadStep, outer * kOuterStep}};
    tile.origin[HaloAxis] -= Halo;
    return tile;
  }

  template <int Ignored = kInnerAxis, int Axis = kWriteAxis>
  __device__ bool in_bounds(const Cell& cell) const {
    constexpr bool kChecked = Axis != Ignored && Steps::at(Axis) != 1;
    const bool inside = !kChecked || origin[Axis] + cell.at[Axis] < geometry.extents[Axis];
    if constexpr (Axis == kOuterAxis) {
      return inside;
    } else {
      return inside & in_bounds<Ignored, Axis + 1>(cell);
    }
  }

  __device__ Point<Index, kRank> point(const Cell& cell) const {
    return point(cell, MakeSequence<kRank>());
  }

  // Each tile axis is divided into its parts separately, so the quotients restart at each.
  template <int... Axis>
  __device__ Point<Index, kRank> point(const Cell& cell, Sequence<Axis...>) const {
    Index quotient = 0;
    const Index at[] = {origin[0] + cell.at[0], origin[1] + cell.at[1], origin[2] + cell.at[2],
                        origin[3] + cell.at[3]};
    return {{(quotient = TileAxisOf<Ranks, Axis>::kIsFirst
                             ? at[TileAxisOf<Ranks, Axis>::kAxis]
                             : geometry.by_previous_extent[Axis](quotient))...}};
  }
};

template <class Tile, class SideType>
struct TileVector {
  using Side = SideType;

  const Tile& tile;
  u32 line;
  u32 position;

  __device__ Cell cell(int i = 0) const { return Side::cell(line, position + i); }

  template <class Map>
  __device__ auto offset(const Map& map, int i = 0) const {
    if constexpr (Side::kVectorsCrossRows) {
      return as_signed(map(tile.point(cell(i))));
    } else {
      return as_signed(map(tile.point(cell())) + i * map.inner_stride());
    }
  }
};

}  // namespace kgen
