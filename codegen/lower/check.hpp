// What makes a call wrong.
#pragma once

#include <cstdint>

#include "codegen/ops/operation.hpp"
#include "codegen/types/operands.hpp"

namespace kgen::codegen {

/// Throws InvalidArgument unless the operands are as many as the operation takes, their shapes
/// agree, their pointers are aligned and the outputs can be written, each address once.
void check_call(const Operation& operation, Operands operands);

/// One bit for each input of a checked, non-empty call that writing the outputs might change
/// before it is read.
std::uint64_t inputs_at_risk(Operands operands) noexcept;

}  // namespace kgen::codegen
