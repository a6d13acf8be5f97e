// Finding transposed inputs, and building a tile's four axes out of the layout's.
#pragma once

#include <optional>

#include "codegen/kernels/tiled/tile.hpp"
#include "codegen/plan/layout.hpp"

namespace kgen::codegen {

struct TileAxes {
  struct Transposed {
    std::size_t operand;
    TileAxis fastest;
  };

  PerTileAxis<AxisList> parts;  ///< The layout's axes that each is made of, fastest first.
  PerTileAxis<std::int64_t> extents;
  FixedVector<Transposed, tuning::kMaxTransposedInputs> transposed;  ///< Any others are scattered.
};

/// Nothing unless an input runs through memory along another axis than the first output does.
std::optional<TileAxes> find_tile_axes(const Layout& layout) noexcept;

}  // namespace kgen::codegen
