#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kgen/elementwise.hpp"
#include "python/axes.hpp"
#include "python/dtype_rule.hpp"
#include "python/warnings.hpp"

namespace kgen::python {

/// `kgen.Elementwise`: an operation, and what all of its calls from Python share.
struct Function {
  explicit Function(Elementwise made);

  /// Takes None, a dtype, or a sequence of either with one for each output.
  void set_output_dtypes(nb::handle out_dtype);

  Elementwise operation;
  DtypeRule rule;
  Reduction reduction;
  Warnings warnings;
  /// What `out_dtype=` gave for each output when it was made; empty if it gave nothing.
  std::vector<std::optional<Dtype>> output_dtypes;
  /// An output that is subscripted, whose shape only `out=` can give; or empty.
  std::string indexed_output;
  /// An output that the expression never names, and so cannot assign; or empty.
  std::string unassigned_output;
  /// It names no output, and neither checks nor prints.
  bool does_nothing = false;
};

}  // namespace kgen::python
