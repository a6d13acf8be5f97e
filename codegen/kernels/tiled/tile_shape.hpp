// Choosing a tile: how each side goes through it, and how large it is.
#pragma once

#include <optional>

#include "codegen/kernels/tiled/tile_axes.hpp"
#include "codegen/plan/variant.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {

/// The outputs, or one staged input.
struct SideChoice {
  const OperandLayout* track;
  TileSide side;
  AxisList axes;          ///< All of them, in this side's order.
  std::size_t line_axes;  ///< How many of those make up a line.
  std::int64_t period;    ///< The cells in the groups that lie whole.
  VectorSplit split;

  /// A number with the low bits clear that are clear in the distance between any two lines.
  std::int64_t strides_between_lines() const noexcept {
    std::int64_t bits = 0;
    for (std::size_t i = line_axes; i < axes.size(); ++i) bits |= track->strides[axes[i]];
    return bits;
  }
};

/// Holds pointers into itself and into the layout.
struct TileShape {
  SideChoice writer;
  std::array<SideChoice, kMaxShared> readers;  ///< As many as there are staged inputs.
  PerTileAxis<std::int64_t> reach;             ///< What the tiles must cover.
  TileVariant tile;
};

/// False if even the smallest tile is too large.
bool choose_tile(const Layout& layout, const TileAxes& tile_axes, TileShape& shape) noexcept;

}  // namespace kgen::codegen
