// Choosing a tile's extents, once it is known how each side goes through it.
#pragma once

#include <optional>

#include "codegen/kernels/tiled/tile_sides.hpp"

namespace kgen::codegen {

struct TileSize {
  PerTileAxis<std::int64_t> steps;    ///< The tile's extents, without the halo.
  PerTileAxis<std::int64_t> covered;  ///< The extents that the grid of tiles must cover.
  std::int64_t halo;                  ///< As in Tile.
  int alignment;                      ///< Likewise.
  int threads;
};

/// Nothing if even the smallest tile is too large.
std::optional<TileSize> size_tile(const Layout& layout, const TileAxes& tile_axes,
                                  const TileSides& sides) noexcept;

}  // namespace kgen::codegen
