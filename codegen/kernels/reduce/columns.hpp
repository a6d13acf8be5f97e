// The column family, for reductions across memory.
#pragma once

#include "codegen/kernels/reduce/common.hpp"

namespace kgen::codegen {

extern const KernelFamily kColumns;

void plan_columns(Reduction& reduction, Plan& plan);

}  // namespace kgen::codegen
