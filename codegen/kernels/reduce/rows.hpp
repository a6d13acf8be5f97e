// The row family, for reductions along memory.
#pragma once

#include "codegen/kernels/reduce/common.hpp"

namespace kgen::codegen {

extern const KernelFamily kRows;

void plan_rows(Reduction& reduction, Plan& plan);

}  // namespace kgen::codegen
