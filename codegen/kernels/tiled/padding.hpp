#pragma once

#include <span>

#include "codegen/kernels/tiled/tile.hpp"

namespace kgen::codegen {

/// Chooses the padding and the swizzle that spread a warp's accesses to a sized tile over the banks
/// of shared memory. `sizes` has the bytes in an element of each transposed operand.
void avoid_bank_conflicts(Tile& tile, std::span<const int> sizes) noexcept;

}  // namespace kgen::codegen
