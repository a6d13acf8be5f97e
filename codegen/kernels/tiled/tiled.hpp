// The tiled family, for calls with an operand whose fastest axis is not the primary output's.
#pragma once

#include "codegen/kernels/family.hpp"

namespace kgen::codegen {

extern const KernelFamily kTiled;

/// Returns false, with nothing changed, if tiles would not pay or would not fit. Else it reorders
/// the layout's axes, and the plan's `work` counts blocks.
bool plan_tiled(Layout& layout, Plan& plan);

}  // namespace kgen::codegen
