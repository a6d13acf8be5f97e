#pragma once

#include <optional>

#include "kgen/operand.hpp"

namespace kgen::codegen {

struct ViewPair {
  View source;
  View target;
};

/// Reshapes two views of the same non-zero size to one shape, keeping each one's row-major order,
/// so that a plain copy can do a reshape. Nothing if strides cannot express that.
std::optional<ViewPair> common_refinement(const View& source, const View& target);

}  // namespace kgen::codegen
