#pragma once

#include <string>

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// The part of a kernel that is particular to one plan: namespace `kgen::call`, which declares the
/// `Arguments` and a function `run` that applies a kernel shape to them.
std::string render_call(const Operation& operation, const Plan& plan);

}  // namespace kgen::codegen
