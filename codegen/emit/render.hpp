#pragma once

#include "codegen/emit/program.hpp"
#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// The kernel that a plan needs. Throws InvalidArgument if a built-in refuses the dtypes.
Program render(const Operation& operation, const Plan& plan);

}  // namespace kgen::codegen
