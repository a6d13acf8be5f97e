// What makes a call wrong.
#pragma once

#include "codegen/ops/call.hpp"

namespace kgen::codegen {

/// Throws InvalidArgument unless the operands are as many as the operation takes, their shapes
/// agree, their pointers are aligned and the outputs can be written, each address once.
void check_call(const Call& call);

/// Throws InvalidArgument if one set of a multi-tensor call writes what another reads or writes.
void check_independent(const Operation& operation, std::span<const Operands> sets);

/// One bit for each input of a checked, non-empty call that writing the outputs might change
/// before it is read.
std::uint64_t overwritten_inputs(const Call& call) noexcept;

}  // namespace kgen::codegen
