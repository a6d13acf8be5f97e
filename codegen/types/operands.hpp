#pragma once

#include <cstddef>
#include <span>

#include "kgen/operand.hpp"

namespace kgen::codegen {

/// A call's operands, borrowed. Where they are numbered, the inputs come first.
struct Operands {
  std::span<const Input> inputs;
  std::span<const View> outputs;

  std::size_t size() const noexcept { return inputs.size() + outputs.size(); }

  /// Null for a scalar.
  const View* view(std::size_t i) const noexcept {
    return i < inputs.size() ? inputs[i].view() : &outputs[i - inputs.size()];
  }
};

}  // namespace kgen::codegen
