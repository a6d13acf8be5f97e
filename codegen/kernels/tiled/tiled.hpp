#pragma once

#include "codegen/kernels/tiled/tile_axes.hpp"
#include "codegen/plan/arguments.hpp"
#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// Fills in the variant and the work, and writes the tiling and the operands' maps. Returns false,
/// with nothing changed, if tiles would not pay or would not fit.
bool plan_tiled(Layout& layout, const TileAxes& tile_axes, Plan& plan,
                GeometryWriter& geometry) noexcept;

}  // namespace kgen::codegen
