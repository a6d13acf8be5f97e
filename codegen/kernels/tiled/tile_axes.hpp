// Finding transposed inputs, and gathering the axes that their tiles should span.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "codegen/plan/layout.hpp"
#include "codegen/plan/variant.hpp"

namespace kgen::codegen {

/// Shared memory has room for the tiles of this many inputs. Any others are read where they are.
inline constexpr std::size_t kMaxShared = 4;

/// A layout's axes in the four groups of templates/kernels/tile.cuh.
struct TileAxes {
  struct SharedInput {
    std::size_t operand;
    TileAxis fastest;
  };

  PerTileAxis<AxisList> axes;  ///< Each fastest first.
  PerTileAxis<std::int64_t> extents;
  FixedVector<SharedInput, kMaxShared> staged;
};

/// Nothing unless an input runs through memory along another axis than the first output does.
std::optional<TileAxes> find_tile_axes(const Layout& layout) noexcept;

}  // namespace kgen::codegen
