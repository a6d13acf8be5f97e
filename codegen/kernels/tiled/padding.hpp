#pragma once

#include "codegen/plan/variant.hpp"

namespace kgen::codegen {

/// In shared memory, `cells` are left empty after each `every`.
struct Padding {
  int every;
  int cells;
};

/// A padding that spreads what one warp reads of a staged input over the banks of shared memory.
Padding choose_padding(const Variant& variant, const OperandVariant& input) noexcept;

/// No run of the outputs crosses a multiple of this many steps along its line.
int steps_per_block(const TileVariant& tile) noexcept;

/// How far apart the lines are that a warp writes together. Neighbouring lines of small elements
/// share a bank, and with a halo each needs another word of it.
int line_spread(const Variant& variant) noexcept;

}  // namespace kgen::codegen
