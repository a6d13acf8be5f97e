#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codegen/ops/analysis.hpp"
#include "kgen/elementwise.hpp"
#include "support/digest.hpp"

namespace kgen::codegen {

/// What an Elementwise holds: checked and analysed once, then immutable.
struct Operation : std::enable_shared_from_this<Operation> {
  std::string builtin;     ///< Empty for an expression.
  std::string expression;  ///< Empty for a built-in.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  ElementwiseOptions options;

  bool reshapes = false;  ///< It is `reshape_copy`.
  Analysis analysis;
  /// What its reductions run over, as given. They choose a kernel, but are no part of its source,
  /// so they are left out of the identity and of comparisons.
  std::vector<int> axes;
  std::uint64_t axis_bits = 0;  ///< The same set, with bit 32 for axis 0.

  bool reduces() const noexcept { return !analysis.reductions.empty(); }

  /// All the fields above as unambiguous text: equal operations have equal identities.
  std::string identity;
  Digest digest;  ///< Of `identity`.

  static const Operation& of(const Elementwise& handle) noexcept { return *handle.operation_; }
  Elementwise handle() const { return Elementwise(shared_from_this()); }

  /// The built-in's name or the start of the expression, for messages.
  std::string label() const;

  /// Operands are numbered inputs first.
  const std::string& operand_name(std::size_t i) const noexcept {
    return i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
  }

  friend bool operator==(const Operation& a, const Operation& b) noexcept {
    return &a == &b || a.identity == b.identity;
  }
};

/// The built-ins that a context has methods for, with default options. They are never destroyed.
const Operation& copy_operation();
const Operation& reshape_copy_operation();
const Operation& fill_operation();

}  // namespace kgen::codegen
