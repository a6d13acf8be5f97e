#pragma once

#include <string_view>

#include "codegen/ops/operation.hpp"

namespace kgen::codegen {

inline constexpr std::string_view kOutputsAreWriteOnly =
    "outputs are write-only: they can be assigned but not read or updated. Use a local for a value "
    "that you need again; to update in place, pass the same view as an input too";

/// Throws a CompileError, which points at the place and says what to do instead, if the expression
/// reads or updates an output. The compiler refuses that too, but in words of no use to the author.
void check_outputs_are_only_assigned(const Operation& operation);

}  // namespace kgen::codegen
