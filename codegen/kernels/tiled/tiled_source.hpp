// The tiled family's source.
#pragma once

#include "codegen/kernels/family.hpp"
#include "codegen/kernels/tiled/tile.hpp"

namespace kgen::codegen {

/// How many elements past either end of a vector a transposed input's 4-byte loads may read.
inline int overread_margin(const OperandVariant& input) noexcept {
  const int size = info(input.dtype).size;
  return input.access != Access::Aligned && size < 4 ? 4 / size : 0;
}

/// Whether a transposed input's loads could leave its view, and so need `safe_first` and
/// `safe_count`.
inline bool needs_guard(const OperandVariant& input, const TileSide& side) noexcept {
  return side.partial || overread_margin(input) != 0;
}

void render_tiled(const Plan& plan, KernelWriter& writer);

}  // namespace kgen::codegen
