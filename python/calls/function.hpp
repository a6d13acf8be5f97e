#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kgen/elementwise.hpp"
#include "python/calls/axes.hpp"
#include "python/calls/dtype_rule.hpp"
#include "python/calls/order.hpp"
#include "python/calls/warnings.hpp"

namespace kgen::python {

/// `kgen.Elementwise`: an operation, and what all of its calls from Python share.
struct Function {
  explicit Function(Elementwise made);

  /// Takes None, a dtype, or a sequence of either with one for each output.
  void set_output_dtypes(nb::handle out_dtype);

  /// Throws InvalidArgument unless it takes these numbers of operands. With no `outputs`, they are
  /// to be allocated.
  void check_counts(std::size_t inputs, std::optional<std::size_t> outputs) const;

  /// The same for a value of `out_dtype=`.
  void check_dtype_count(nb::handle out_dtype) const;

  /// An output's dtype in a value of `out_dtype=`, if that gives one.
  static std::optional<Dtype> dtype_asked(nb::handle out_dtype, std::size_t output);

  Elementwise operation;
  std::string label;
  /// Of the inputs and then the outputs, without brackets.
  std::vector<std::string> names;
  DtypeRule rule;
  Reduction reduction;
  Warnings warnings;
  /// What `out_dtype=` gave for each output when it was made; empty if it gave nothing.
  std::vector<std::optional<Dtype>> output_dtypes;
  Order order = Order::RowMajor;
  /// An output that is subscripted, whose shape only `out=` can give; or empty.
  std::string indexed_output;
  /// An output that the expression never names, and so cannot assign; or empty.
  std::string unassigned_output;
  /// It names no output, and neither checks nor prints.
  bool does_nothing = false;
};

}  // namespace kgen::python
