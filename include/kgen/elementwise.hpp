#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kgen/export.h"
#include "kgen/list.hpp"

namespace kgen {

namespace codegen {
struct Operation;
}

struct ElementwiseOptions {
  /// Helper functions for the expression. Like the expression, this is trusted code.
  std::string preamble{};
  /// Bakes extents and strides into the kernel, so each new shape costs a compile.
  bool exact = false;
  /// Allows FMA contraction, flushing to zero and approximate functions.
  bool fast_math = false;
};

/// What to compute for each element, apart from dtypes and layouts. Immutable, cheap to copy and
/// safe to share between threads, contexts and engines. Making one compiles nothing.
class KGEN_API Elementwise {
 public:
  /// CUDA C++ statements over the named operands. One that is declared as `table[]` is indexed:
  /// the expression subscripts it, once for each pair of brackets. Throws InvalidArgument for a bad
  /// name or size.
  Elementwise(std::string expression, std::vector<std::string> inputs,
              std::vector<std::string> outputs, ElementwiseOptions options = {});

  /// A built-in such as "add", "copy" or "where". Throws InvalidArgument for an unknown name.
  static Elementwise builtin(std::string_view name, ElementwiseOptions options = {});

  /// The same operation, with its reductions running over these axes of a call's shape. Negative
  /// axes count from the end. For "take" and "take_along_axis", it is the one axis of `x` to take
  /// along. Throws InvalidArgument for any other operation with no reduction, or a repeated axis.
  Elementwise over(List<int> axes) const;

  /// The same operation, with this identifier in its kernels' names, which profilers show.
  Elementwise named(std::string kernel_name) const;
  /// What `named` was given; else empty.
  const std::string& kernel_name() const noexcept;

  /// Whether it has a reduction, and so needs axes.
  bool reduces() const noexcept;
  /// What `over` was given; else empty.
  const std::vector<int>& axes() const noexcept;

  /// In alphabetical order.
  static std::vector<std::string_view> builtin_names();

  /// What it was made from. Of the first two, one is empty.
  const std::string& builtin_name() const noexcept;
  const std::string& expression() const noexcept;
  const std::vector<std::string>& inputs() const noexcept;
  const std::vector<std::string>& outputs() const noexcept;
  const ElementwiseOptions& options() const noexcept;

  /// Whether its code may use a name. False is certain: an output that is not mentioned is never
  /// assigned.
  bool mentions(std::string_view name) const;

  /// The pairs of brackets that an operand is declared with. Operands are numbered inputs first.
  std::size_t subscripts(std::size_t operand) const noexcept;

  /// Whether an input is named only inside subscripts, and so has no say in a result's dtype.
  bool is_only_subscript(std::size_t input) const noexcept;

  /// Whether its code has a float literal or type, or a function that makes floats of integers.
  bool mentions_floats() const;

  /// What messages call it: the built-in's name, or the start of the expression in quotes.
  std::string label() const;

 private:
  friend struct codegen::Operation;
  explicit Elementwise(std::shared_ptr<const codegen::Operation> operation) noexcept
      : operation_(std::move(operation)) {}

  std::shared_ptr<const codegen::Operation> operation_;
};

}  // namespace kgen
