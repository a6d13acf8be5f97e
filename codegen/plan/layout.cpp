#include "codegen/plan/layout.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "codegen/types/dtype.hpp"

namespace kgen::codegen {
namespace {

/// What 32-bit indices may count to. It leaves room for the last block's or tile's overshoot.
constexpr std::int64_t kIndex32Limit = (std::int64_t{1} << 31) - (1 << 20);

/// Lays an operand over the given axes of the domain. `flipped` has a bit for each of the domain's
/// axes that is visited backwards.
template <class StrideOf>
void lay_out(OperandLayout& operand, const Domain& domain, const AxisList& axes,
             std::uint32_t flipped, StrideOf stride_of) noexcept {
  std::int64_t origin = 0;
  std::int64_t low = 0;
  std::int64_t high = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t stride = stride_of(axes[i]);
    const std::int64_t last = stride * (domain.extents[axes[i]] - 1);
    const bool flip = (flipped >> axes[i] & 1) != 0;
    operand.strides[i] = flip ? -stride : stride;
    origin += flip ? last : 0;
    low += std::min<std::int64_t>(last, 0);
    high += std::max<std::int64_t>(last, 0);
  }
  operand.origin = operand.address = origin;
  operand.low = low;
  operand.high = high;
  operand.size = 0;
}

void merge_axes(Layout& layout) noexcept {
  const std::size_t first_kept = layout.reduced_rank;
  std::size_t last = 0;
  for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
    const auto contiguous = [&](const OperandLayout& operand) {
      return layout.continues(operand, last, axis);
    };
    if (axis != first_kept &&
        std::all_of(layout.operands.begin(), layout.operands.end(), contiguous)) {
      layout.extents[last] *= layout.extents[axis];
      if (axis < first_kept) --layout.reduced_rank;
    } else if (++last != axis) {
      layout.extents[last] = layout.extents[axis];
      for (OperandLayout& operand : layout.operands) operand.strides[last] = operand.strides[axis];
    }
  }
  if (layout.rank() > 0) layout.extents.resize(last + 1);
}

/// The reduced axes in row-major order, then the kept ones in the order of the largest operand.
AxisList reduction_axes(const Call& call, Layout& layout) noexcept {
  const Domain& domain = call.domain;
  AxisList axes;
  std::uint32_t taken = 0;
  const auto take = [&](std::size_t axis, bool reduced) {
    if (domain.extents[axis] <= 1 || domain.is_reduced(axis) != reduced || (taken >> axis & 1) != 0)
      return;
    axes.push_back(static_cast<std::uint8_t>(axis));
    taken |= 1U << axis;
  };
  for (std::size_t axis = domain.rank(); axis-- > 0;) take(axis, true);
  layout.reduced_rank = axes.size();

  const View* largest = &call.operands.outputs.front();
  for (std::size_t i = call.operands.size(); i-- > 0;) {
    const View* view = call.operands.view(i);
    if (view != nullptr && view->size() >= largest->size()) largest = view;
  }
  for (const std::size_t axis : axes_by_stride(*largest))
    take(axis + domain.rank() - largest->rank(), false);
  for (std::size_t axis = domain.rank(); axis-- > 0;) take(axis, false);
  return axes;
}

}  // namespace

void Layout::permute(const AxisList& order) noexcept {
  const auto reorder = [&](std::int64_t* values) {
    FixedVector<std::int64_t, kMaxRank> reordered;
    for (const std::uint8_t axis : order) reordered.push_back(values[axis]);
    std::copy(reordered.begin(), reordered.end(), values);
  };
  reorder(extents.data());
  for (OperandLayout& operand : operands) reorder(operand.strides.data());
}

void Layout::split(std::size_t axis, std::int64_t extent) noexcept {
  const auto insert_after = [axis, end = rank()](std::int64_t* values, std::int64_t value) {
    std::copy_backward(values + axis + 1, values + end, values + end + 1);
    values[axis + 1] = value;
  };
  for (OperandLayout& operand : operands)
    insert_after(operand.strides.data(), operand.strides[axis] * extent);
  extents.resize(rank() + 1);
  insert_after(extents.data(), extents[axis] / extent);
  extents[axis] = extent;
}

bool Layout::needs_index64() const noexcept {
  return count > kIndex32Limit ||
         std::any_of(operands.begin(), operands.end(), [](const OperandLayout& operand) {
           return operand.high > kIndex32Limit || operand.low < -kIndex32Limit;
         });
}

Layout make_layout(const Call& call) noexcept {
  const Domain& domain = call.domain;
  const View& output = call.operands.outputs.front();
  const bool with_index = call.operation.analysis.uses_index;
  const bool reduces = domain.reduced != 0;

  Layout layout;
  const AxisList axes = reduces ? reduction_axes(call, layout) : axes_by_stride(output);
  layout.inputs = call.operands.inputs.size();
  layout.count = domain.count();
  std::uint32_t flipped = 0;
  for (const std::uint8_t axis : axes) {
    layout.extents.push_back(domain.extents[axis]);
    if (!reduces && output.strides()[axis] < 0) flipped |= 1U << axis;
  }

  layout.operands.resize(call.operands.size() + (with_index ? 1 : 0));
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    OperandLayout& operand = layout.operands[i];
    const View* view = call.operands.view(i);
    if (view != nullptr && view->size() == 0) view = nullptr;  // The rows are empty.
    lay_out(operand, domain, axes, flipped,
            [&](std::size_t axis) { return view != nullptr ? domain.stride_of(*view, axis) : 0; });
    if (view == nullptr) continue;
    operand.size = info(view->dtype()).size;
    const auto low_bits = static_cast<std::uint8_t>(reinterpret_cast<std::uintptr_t>(view->data()));
    operand.address += low_bits >> std::countr_zero(static_cast<unsigned>(operand.size));
  }
  if (with_index) {
    lay_out(layout.operands.back(), domain, axes, flipped,
            [&](std::size_t axis) { return domain.row_major_stride(axis); });
  }

  if (axes.empty() && !reduces) {
    // One element counts as contiguous, and so shares the flat kernel.
    layout.extents.push_back(1);
    for (OperandLayout& operand : layout.operands) operand.strides[0] = operand.size != 0 ? 1 : 0;
    if (with_index) layout.operands.back().strides[0] = 1;
  }
  merge_axes(layout);
  return layout;
}

}  // namespace kgen::codegen
