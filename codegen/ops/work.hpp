// An estimate of how much code an expression becomes, from its tokens alone. It decides only how
// long a kernel takes to compile and run, never what it computes.
#pragma once

#include <vector>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {

struct Work {
  double operations = 0;   ///< Of about one instruction each.
  double light_calls = 0;  ///< Of functions such as `exp`, and divisions.
  double heavy_calls = 0;  ///< Of those such as `sin` and `pow`, most of whose code seldom runs.
};

/// A function, lambda or macro counts wherever it is named, and a `for` with a constant bound once
/// for each trip, since the compiler may unroll it.
Work count_work(const std::vector<Token>& expression, const std::vector<Token>& preamble);

}  // namespace kgen::codegen
