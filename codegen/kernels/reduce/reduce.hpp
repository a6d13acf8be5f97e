// Planning calls with reductions.
#pragma once

#include "codegen/kernels/family.hpp"

namespace kgen::codegen {

extern const KernelFamily kGeneralReduction;

/// Picks the row or the column family, whose vectors then lie along memory.
void plan_reduction(const Call& call, Layout& layout, Plan& plan);

void plan_general_reduction(const Call& call, const Layout& layout, Plan& plan);

}  // namespace kgen::codegen
