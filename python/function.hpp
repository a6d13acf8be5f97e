#pragma once

#include <string>

#include "kgen/elementwise.hpp"
#include "python/axes.hpp"
#include "python/dtype_rule.hpp"
#include "python/warnings.hpp"

namespace kgen::python {

/// `kgen.Elementwise`: an operation, and what all of its calls from Python share.
struct Function {
  explicit Function(Elementwise made);

  Elementwise operation;
  DtypeRule rule;
  Reduction reduction;
  Warnings warnings;
  /// An output that the expression never names, and so cannot assign; or empty.
  std::string unassigned_output;
  /// It names no output, and neither checks nor prints.
  bool does_nothing = false;
};

}  // namespace kgen::python
