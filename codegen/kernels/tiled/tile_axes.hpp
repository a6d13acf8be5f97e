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
  FixedVector<Transposed, tuning::kMaxTransposedInputs> transposed;  ///< The rest load directly.
};

/// Nothing unless an input is transposed: its fastest axis is not the first output's.
std::optional<TileAxes> find_tile_axes(const Layout& layout) noexcept;

}  // namespace kgen::codegen
