// Going through a large domain in an order that suits DRAM and L2.
#pragma once

#include "codegen/plan/layout.hpp"

namespace kgen::codegen {

/// If an input has short rows, reorders the axes so that rows which are neighbours in its memory
/// are read at about the same time, while the output's contiguous stretches stay long.
void reorder_for_short_rows(Layout& layout) noexcept;

/// Into how many equal stretches the domain falls, if some input is read again in each, and after
/// so long that it has left L2. Otherwise 1.
std::int64_t repeats_past_l2(const Layout& layout) noexcept;

}  // namespace kgen::codegen
