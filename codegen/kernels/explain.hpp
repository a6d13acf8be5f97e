#pragma once

#include <string>
#include <vector>

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// A plan in words, for someone who asks why a kernel is as fast as it is.
struct Explanation {
  struct Operand {
    std::string name;
    std::vector<std::int64_t> strides;  ///< Over the merged axes; empty for a scalar.
    std::string access;                 ///< Such as "aligned, 16 bytes an access".
  };

  std::vector<std::int64_t> extents;  ///< The merged axes, slowest first.
  std::string family;
  std::string reason;  ///< Why that family.
  int vector_width = 1;
  int index_bits = 32;
  std::vector<Operand> operands;
  std::vector<std::string> costs;  ///< What about the layout keeps the kernel from being faster.

  // Only for a reduction.
  std::vector<int> axes;  ///< The call's reduced axes, counted from 0.
  std::int64_t rows = 0;
  std::int64_t row_length = 0;
  std::vector<std::vector<std::string>> passes;  ///< The functions that each pass computes.
};

Explanation explain(const Call& call, const Plan& plan);

}  // namespace kgen::codegen
