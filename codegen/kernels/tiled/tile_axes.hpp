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
inline constexpr std::size_t kMostStaged = 4;

/// A layout's axes in the four groups of templates/kernels/tile.cuh.
struct Groups {
  struct StagedInput {
    std::size_t operand;
    Group fastest;
  };

  PerGroup<AxisList> axes;  ///< Each fastest first.
  PerGroup<std::int64_t> extents;
  FixedVector<StagedInput, kMostStaged> staged;
};

/// Nothing unless an input runs through memory along another axis than the first output does.
std::optional<Groups> find_groups(const Layout& layout) noexcept;

}  // namespace kgen::codegen
