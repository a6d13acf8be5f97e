// Choosing a tile: how each side goes through it, and how large it is.
#pragma once

#include <optional>

#include "codegen/kernels/tiled/tile_axes.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {

/// How one side goes through the tile: the writer (the outputs) or a reader (a transposed input).
struct SideChoice {
  const OperandLayout* operand;
  TileSide side;
  AxisList axes;             ///< All the layout's axes, in this side's order.
  std::size_t line_axes;     ///< How many of those make up a line.
  std::int64_t whole_cells;  ///< The product of the whole axes' extents.
  VectorSplit split;

  /// The OR of the strides between lines, whose trailing zeros give their alignment.
  std::int64_t line_stride_bits() const noexcept {
    std::int64_t bits = 0;
    for (std::size_t i = line_axes; i < axes.size(); ++i) bits |= operand->strides[axes[i]];
    return bits;
  }
};

/// The planner's working state for a tile. It points into itself and into the layout.
struct TileChoice {
  SideChoice writer;
  std::array<SideChoice, tuning::kMaxTransposedInputs> readers;  ///< One per transposed input.
  PerTileAxis<std::int64_t> covered;  ///< The extents that the grid of tiles must cover.
  Tile tile;
  int threads;
};

/// False if even the smallest tile is too large.
bool choose_tile(const Layout& layout, const TileAxes& tile_axes, TileChoice& chosen) noexcept;

}  // namespace kgen::codegen
