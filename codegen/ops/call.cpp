#include "codegen/ops/call.hpp"

#include <fmt/ranges.h>

#include "codegen/types/view.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

/// The view with `count` axes from `first` on replaced by `ones` axes of extent 1.
View with_unit_axes(const View& view, std::size_t first, std::size_t count, std::size_t ones) {
  FixedVector<std::int64_t, 2 * kMaxRank> shape;
  FixedVector<std::int64_t, 2 * kMaxRank> strides;
  for (std::size_t axis = 0; axis < view.rank() - count + ones; ++axis) {
    const bool is_new = axis >= first && axis < first + ones;
    const std::size_t own = axis < first ? axis : axis + count - ones;
    shape.push_back(is_new ? 1 : view.shape()[own]);
    strides.push_back(is_new ? 0 : view.strides()[own]);
  }
  return {view.data(), view.dtype(), shape, strides, view.location()};
}

const View& indexed_view(const Operation& operation, Operands operands, std::size_t i) {
  const View* const view = operands.view(i);
  const std::string& name = operation.operand_name(i);
  if (view == nullptr)
    fail("{}: {} is subscripted, so it must be an array, not a scalar", operation.label(), name);
  if (view->rank() < operation.subscripts[i]) {
    fail("{}: {}={} has fewer axes than the {} that are subscripted", operation.label(), name,
         format_view(*view), operation.subscripts[i]);
  }
  return *view;
}

/// In `take`, the indices' axes stand where the subscripted one was. In `take_along_axis`, they
/// match those of `x` one for one.
std::optional<View> part_in_take(const Operation& operation, Operands operands, std::size_t i) {
  const View& x = indexed_view(operation, operands, 0);
  const View* const indices = operands.view(1);
  const std::size_t axis = subscripted_axis(operation, x);
  const std::size_t rank = indices != nullptr ? indices->rank() : 0;
  const bool is_along_axis = operation.builtin == "take_along_axis";
  if (is_along_axis && rank != x.rank()) {
    fail("take_along_axis: the indices must have as many axes as x={}, but have {}", format_view(x),
         rank);
  }
  if (i == 0) return with_unit_axes(x, axis, 1, is_along_axis ? 1 : rank);
  if (indices == nullptr) return std::nullopt;
  return with_unit_axes(*indices, rank, 0, is_along_axis ? 0 : x.rank() - axis - 1);
}

}  // namespace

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

std::size_t subscripted_axis(const Operation& operation, const View& view) {
  if (!operation.takes()) return 0;
  const auto rank = static_cast<int>(view.rank());
  if (operation.axes.empty() && operation.builtin == "take" && rank != 1) {
    fail("take: x={} needs an axis; give it with --axes, \"axes\", over() or axis=",
         format_view(view));
  }
  const int axis = operation.axes.empty() ? -1 : operation.axes.front();
  if (axis < -rank || axis >= rank)
    fail("{}: axis {} is out of range for x={}", operation.label(), axis, format_view(view));
  return axis < 0 ? axis + rank : axis;
}

std::optional<View> broadcast_part(const Operation& operation, Operands operands, std::size_t i) {
  if (operation.takes() && i < operands.inputs.size()) return part_in_take(operation, operands, i);
  if (operation.is_indexed(i))
    return with_unit_axes(indexed_view(operation, operands, i), 0, operation.subscripts[i], 0);
  const View* const view = operands.view(i);
  return view != nullptr ? std::optional(*view) : std::nullopt;
}

void Call::refuse_counts() const {
  fail("{}: takes {} input(s) and {} output(s), but was given {} and {}", operation.label(),
       operation.inputs.size(), operation.outputs.size(), operands.inputs.size(),
       operands.outputs.size());
}

}  // namespace kgen::codegen
