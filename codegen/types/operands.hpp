#pragma once

#include <cstddef>
#include <span>
#include <vector>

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

/// A call's operands, owned.
struct OwnedOperands {
  std::vector<Input> inputs;
  std::vector<View> outputs;

  static OwnedOperands copy_of(Operands from) {
    return {{from.inputs.begin(), from.inputs.end()}, {from.outputs.begin(), from.outputs.end()}};
  }
  Operands operands() const noexcept { return {inputs, outputs}; }

  /// Gives the view with that number another address.
  void move_view(std::size_t i, View::Pointer address) noexcept {
    if (i < inputs.size()) {
      inputs[i] = inputs[i].view()->at(address);
    } else {
      outputs[i - inputs.size()] = outputs[i - inputs.size()].at(address);
    }
  }
};

}  // namespace kgen::codegen
