#pragma once

#include "codegen/ops/operation.hpp"
#include "codegen/types/domain.hpp"
#include "codegen/types/operands.hpp"

namespace kgen::codegen {

/// A bit for each axis of the domain that the operation reduces. Throws InvalidArgument if it has
/// no axes, or one is out of range or repeated.
std::uint32_t reduced_axes(const Operation& operation, const Domain& domain);

/// An operation on operands, both borrowed: what every later phase reads. The domain means
/// something only if the call passes `check_call`.
struct Call {
  Call(const Operation& what, Operands on) : operation(what), operands(on) {
    for (const Input& input : operands.inputs) {
      if (input.view() != nullptr && !operation.reshapes) domain.include(*input.view());
    }
    for (const View& output : operands.outputs) domain.include(output);
    if (operation.reduces()) domain.reduced = reduced_axes(operation, domain);
  }

  const Operation& operation;
  Operands operands;
  Domain domain;
};

}  // namespace kgen::codegen
