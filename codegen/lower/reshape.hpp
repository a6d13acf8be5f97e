#pragma once

#include <optional>

#include "kgen/operand.hpp"

namespace kgen::codegen {

struct ViewPair {
  View source;
  View target;
};

/// Two views of one shape that pair the elements as row-major order pairs those of `source` and
/// `target`, which have the same non-zero size. Nothing if no strides can express that.
std::optional<ViewPair> common_refinement(const View& source, const View& target);

}  // namespace kgen::codegen
