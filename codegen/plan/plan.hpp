#pragma once

#include "codegen/plan/arguments.hpp"
#include "codegen/plan/variant.hpp"

namespace kgen::codegen {

/// A plan depends on pointers only through their remainders by this.
inline constexpr std::size_t kPlanAlignment = 32;

/// A kernel, and what to launch it with. A family's planner fills it in.
struct Plan {
  Variant variant;
  Arguments arguments;
  std::uint64_t work = 0;  ///< The threads or blocks needed, as the family's `configure` reads it.

  /// Adds what every plan starts with: the operands, the check report and an empty Geometry. With
  /// `has_phases`, the address of scratch memory and the number of the phase come before that.
  void begin(const Call& call, bool index64, bool has_phases = false);

  /// Adds the shapes that the expression reads: the domain's for `coord` and `extent`, and those of
  /// indexed operands. Each has room for `min_rank` axes.
  void add_shape(const Call& call, std::size_t min_rank);
};

}  // namespace kgen::codegen
