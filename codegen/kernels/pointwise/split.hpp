// Choosing the vectors of the flat and strided families.
#pragma once

#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {

/// The widest vectors that are worth their accesses. `axes` lists all the layout's, in order.
VectorSplit choose_split(const Layout& layout, const AxisList& axes) noexcept;

/// The access of an input that would be scattered, if each vector lies in two rows at most.
/// TwoRows would give a small call one more kernel, and gain it nothing.
Access crossing_access(const Layout& layout, const OperandLayout& input,
                       const VectorSplit& split) noexcept;

}  // namespace kgen::codegen
