#pragma once

#include "codegen/ops/operation.hpp"
#include "codegen/types/domain.hpp"
#include "codegen/types/operands.hpp"

namespace kgen::codegen {

/// An operation on operands, both borrowed: what every later phase reads. The domain means
/// something only if the call passes `check_call`.
struct Call {
  Call(const Operation& what, Operands on) noexcept : operation(what), operands(on) {
    for (const View& output : operands.outputs) domain.include(output);
    if (operation.reshapes) return;
    for (const Input& input : operands.inputs) {
      if (input.view() != nullptr) domain.include(*input.view());
    }
  }

  const Operation& operation;
  Operands operands;
  Domain domain;
};

}  // namespace kgen::codegen
