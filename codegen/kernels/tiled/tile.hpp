// The tiled family's choices. templates/kernels/tiled/tile.cuh defines a tile's axes, cells and
// lines.
#pragma once

#include <array>

#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {

enum TileAxis : std::uint8_t { kInnerAxis, kDirectAxis, kTransposedAxis, kOuterAxis };

template <class T>
using PerTileAxis = std::array<T, 4>;

/// How the direct operands, or one transposed operand, go through a tile.
struct TileSide {
  PerTileAxis<TileAxis> order{};  ///< Fastest first.
  std::uint8_t whole = 0;         ///< How many of the first axes are whole: one tile covers them.
  std::uint8_t width = 0;         ///< The vector width.
  bool partial = false;           ///< A line may start or end inside a vector.

  TileAxis line_axis() const noexcept { return order[whole]; }
};

/// A transposed operand's tile in shared memory, with `pad_cells` of padding per `pad_every` cells.
struct SharedTile {
  TileSide side{};
  std::uint8_t pad_cells = 0;
  std::uint16_t pad_every = 0;
};

struct Tile {
  PerTileAxis<std::uint16_t> steps{};  ///< The tile's extents, without the halo.
  PerTileAxis<std::uint8_t> ranks{};   ///< How many of the layout's axes each is made of.
  TileSide direct{};
  std::uint8_t halo = 0;  ///< Extra steps before the direct side's lines, so that they can shift.
  /// Those lines' vectors start at a multiple of this many elements; 1 if the lines do already.
  std::uint16_t alignment = 0;
  std::uint16_t segment = 0;  ///< See DirectSide and OutputSide in templates/kernels/tiled/.
  std::uint8_t swizzle = 0;   ///< Likewise.
  bool l2_prefetch = false;
  std::array<SharedTile, tuning::kMaxTransposed> shared{};  ///< In the operands' order.

  /// The extents of what shared memory holds.
  PerTileAxis<int> shared_extents() const noexcept {
    PerTileAxis<int> extents{steps[0], steps[1], steps[2], steps[3]};
    extents[direct.line_axis()] += halo;
    return extents;
  }

  /// The product of those extents along a side's `axes` fastest axes.
  int cells_in(const TileSide& side, int axes) const noexcept {
    int cells = 1;
    for (int i = 0; i < axes; ++i)
      cells *= steps[side.order[i]] + (side.order[i] == direct.line_axis() ? halo : 0);
    return cells;
  }
};

}  // namespace kgen::codegen
