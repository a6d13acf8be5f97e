#pragma once

#include "codegen/operation.hpp"

namespace kgen::codegen {

/// Throws a CompileError, which points at the place and says what to do instead, if the expression
/// reads or updates an output. The compiler refuses that too, but in words of no use to the author.
void check_outputs_are_only_assigned(const Operation& operation);

}  // namespace kgen::codegen
