// The geometry of the tiled family; docs/kernels.md has a figure.
//
// A tile has four axes, each made of some of the layout's axes, flattened. The inner axis is a
// short fastest axis that all operands share, such as a pixel's channels. After it, the direct axis
// is the primary output's fastest, and the transposed axis a transposed operand's. The outer axis
// is all the rest. A cell is a position in a tile, and a step is a move of one along a tile axis.
#pragma once

#include "templates/access/offsets.cuh"

namespace kgen {

enum TileAxis { kInnerAxis, kDirectAxis, kTransposedAxis, kOuterAxis };

// A compile-time number for each axis of a tile.
template <int A, int B, int C, int D>
struct PerAxis {
  enum : int { kProduct = A * B * C * D, kSum = A + B + C + D };
  static constexpr __device__ int at(int i) { return i == 0 ? A : i == 1 ? B : i == 2 ? C : D; }
};

struct Cell {
  u32 at[4];
};

// A side is the order in which the direct operands, or one transposed operand, go through a tile.
// `Order` lists the tile's axes from its fastest. One tile covers all of the first `Whole` axes.
// With the next axis they form a line, which is contiguous in memory and is split into vectors.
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
  enum : int { kFirstAxis = Order::at(Extents::at(kInnerAxis) == 1 ? 1 : 0) };
  enum : u32 {
    kFirstExtent = Extents::at(kFirstAxis),
    kWholeCells = cells_in(Whole),
    kLineCells = cells_in(Whole + 1),
    kVectorsPerLine = kLineCells / Width,
    kVectors = Extents::kProduct / Width
  };

  static constexpr __device__ u32 stride(int axis) { return cells_in(order_of(axis)); }

  // `position` counts `Unit` cells along the line; with a halo, it may lie past the line's end.
  template <int Axis, u32 Unit>
  static __device__ u32 coordinate(u32 line, u32 position) {
    constexpr int kOrder = order_of(Axis);
    constexpr u32 kExtent = Extents::at(Axis);
    constexpr u32 kStride = stride(Axis);
    if constexpr (kExtent == 1 || kStride < Unit) {
      return 0;
    } else {
      const u32 quotient = kOrder <= Whole ? position / (kStride / Unit)
                                           : line / (kOrder > Whole ? kStride / kLineCells : 1);
      return kOrder == Whole || kStride * kExtent == Extents::kProduct ? quotient
                                                                       : quotient % kExtent;
    }
  }

  template <u32 Unit = 1>
  static __device__ Cell cell(u32 line, u32 position) {
    return {{coordinate<kInnerAxis, Unit>(line, position),
             coordinate<kDirectAxis, Unit>(line, position),
             coordinate<kTransposedAxis, Unit>(line, position),
             coordinate<kOuterAxis, Unit>(line, position)}};
  }
};

// The tile axis that a layout's axis is part of, given how many parts each tile axis has.
template <class Ranks, int Axis>
struct TileAxisOf {
  enum : int {
    kDirectStart = Ranks::at(kInnerAxis),
    kTransposedStart = kDirectStart + Ranks::at(kDirectAxis),
    kOuterStart = kTransposedStart + Ranks::at(kTransposedAxis)
  };
  enum : int {
    kAxis = (Axis >= kDirectStart) + (Axis >= kTransposedStart) + (Axis >= kOuterStart)
  };
  enum : bool {
    kIsFirst = Axis == 0 || Axis == kDirectStart || Axis == kTransposedStart || Axis == kOuterStart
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

  // Block order, fastest first: a stack of `1 << stack_shift` tiles along the outer axis; the
  // direct and transposed axes, which are the grid's columns and rows or the reverse; and then the
  // stacks.
  static __device__ Tile of_block(const Geometry& geometry, Index block) {
    constexpr Index kDirectStep = Steps::at(kDirectAxis);
    constexpr Index kTransposedStep = Steps::at(kTransposedAxis);
    constexpr Index kOuterStep = Steps::at(kOuterAxis);
    const Index stack = kOuterStep == 1 ? block : block >> geometry.stack_shift;
    const Index all_rows = geometry.by_grid_columns(stack);
    const Index plane = geometry.by_grid_rows(all_rows);
    const Index outer = kOuterStep == 1 ? plane : block + ((plane - stack) << geometry.stack_shift);
    const Index column = stack - all_rows * geometry.grid_columns;
    const Index row = all_rows - plane * geometry.grid_rows;
    const Index direct = geometry.transposed_first ? row : column;
    const Index transposed = geometry.transposed_first ? column : row;
    Tile tile{geometry,
              {0, direct * kDirectStep, transposed * kTransposedStep, outer * kOuterStep}};
    tile.origin[HaloAxis] -= Halo;
    return tile;
  }

  template <int Ignored = kInnerAxis, int Axis = kDirectAxis>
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
