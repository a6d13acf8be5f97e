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
  std::string shape;                  ///< "flat", "strided" or "tiled".
  std::string reason;                 ///< Why that shape.
  int lanes = 1;                      ///< Consecutive elements that a thread takes at once.
  int index_bits = 32;
  std::vector<Operand> operands;
  std::vector<std::string> costs;  ///< What about the layout keeps the kernel from being faster.
};

/// Explains a launch that `lower` gave.
Explanation explain(const Operation& operation, Operands operands);

}  // namespace kgen::codegen
