// Finding transposed operands, and building a tile's four axes out of the layout's.
#pragma once

#include <algorithm>

#include "codegen/kernels/tiled/tile.hpp"
#include "codegen/plan/layout.hpp"

namespace kgen::codegen {

struct TileAxes {
  struct Transposed {
    std::size_t operand;
    TileAxis fastest;  ///< The direct axis only for an output that is merely aligned differently.
  };

  PerTileAxis<AxisList> parts;  ///< The layout's axes that each is made of, fastest first.
  PerTileAxis<std::int64_t> extents;
  FixedVector<Transposed, tuning::kMaxTransposed> transposed;  ///< The rest are direct.
  bool has_transposed_output;

  bool has_three_orders() const noexcept {
    return std::any_of(transposed.begin(), transposed.end(),
                       [](const Transposed& one) { return one.fastest == kOuterAxis; });
  }
};

/// False unless an operand is transposed: its fastest axis is not the primary output's.
bool find_tile_axes(const Layout& layout, TileAxes& tile_axes) noexcept;

}  // namespace kgen::codegen
