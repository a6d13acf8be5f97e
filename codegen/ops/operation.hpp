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
  std::string builtin;              ///< Empty for an expression.
  std::string expression;           ///< Empty for a built-in.
  std::vector<std::string> inputs;  ///< As they are declared, such as `x` or `table[]`.
  std::vector<std::string> outputs;
  ElementwiseOptions options;
  std::string kernel_name;  ///< What `named` was given, if anything.

  // For each operand, numbered inputs first.
  std::vector<std::string> names;
  std::vector<std::uint8_t> subscripts;
  std::uint64_t indexed = 0;  ///< A bit for each that has subscripts.

  bool reshapes = false;  ///< It is `reshape_copy`.
  Analysis analysis;
  /// What its reductions run over or it takes along, as given. They choose a kernel, but are no
  /// part of its source, so they are left out of the identity and of comparisons.
  std::vector<int> axes;
  std::uint64_t axis_bits = 0;  ///< The same set, with bit 32 for axis 0.

  bool reduces() const noexcept { return !analysis.reductions.empty(); }
  bool is_indexed(std::size_t operand) const noexcept { return (indexed >> operand & 1) != 0; }
  /// Whether it is `take` or `take_along_axis`.
  bool takes() const noexcept { return indexed != 0 && !builtin.empty(); }

  /// All the fields above as unambiguous text: equal operations have equal identities.
  std::string identity;
  Digest digest;  ///< Of `identity`.

  static const Operation& of(const Elementwise& handle) noexcept { return *handle.operation_; }
  Elementwise handle() const { return Elementwise(shared_from_this()); }

  /// The built-in's name or the start of the expression, for messages.
  std::string label() const;

  const std::string& operand_name(std::size_t i) const noexcept { return names[i]; }

  friend bool operator==(const Operation& a, const Operation& b) noexcept {
    return &a == &b || a.identity == b.identity;
  }
};

/// The built-ins that a context has methods for, with default options. They are never destroyed.
const Operation& copy_operation();
const Operation& reshape_copy_operation();
const Operation& fill_operation();

}  // namespace kgen::codegen
