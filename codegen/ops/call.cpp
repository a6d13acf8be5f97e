#include "codegen/ops/call.hpp"

#include <fmt/ranges.h>

#include "support/fail.hpp"

namespace kgen::codegen {

std::uint32_t reduced_axes(const Operation& operation, const Domain& domain) {
  if (operation.axes.empty()) {
    fail("{}: a reduction needs axes; give them with --axes, \"axes\", over() or axis=",
         operation.label());
  }
  const auto rank = static_cast<int>(domain.rank());
  std::uint32_t reduced = 0;
  for (const int given : operation.axes) {
    if (given < -rank || given >= rank) {
      fail("{}: axis {} is out of range for the call's shape [{}]", operation.label(), given,
           fmt::join(domain.extents, ","));
    }
    const int axis = given < 0 ? given + rank : given;
    if ((reduced >> axis & 1) != 0) fail("{}: axis {} is given twice", operation.label(), axis);
    reduced |= 1U << axis;
  }
  return reduced;
}

}  // namespace kgen::codegen
