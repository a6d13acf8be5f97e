#include "codegen/plan/layout.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "codegen/types/dtype.hpp"
#include "codegen/types/overlap.hpp"

namespace kgen::codegen {
namespace {

/// What 32-bit indices may count to. It leaves room for the last block's or tile's overshoot.
constexpr std::int64_t kIndex32Limit = (std::int64_t{1} << 31) - (1 << 20);

/// Lays an operand over the layout's axes, which are these of the domain.
template <class StrideOf>
void lay_out(OperandLayout& operand, const AxisList& axes, StrideOf stride_of) noexcept {
  for (std::size_t i = 0; i < axes.size(); ++i) operand.strides[i] = stride_of(axes[i]);
  operand.origin = operand.address = operand.low = operand.high = 0;
  operand.size = 0;
  operand.is_indexed = false;
  operand.subscript_strides = 0;
}

void set_reach(OperandLayout& operand, ByteRange range) noexcept {
  operand.low = operand.elements_in(range.low);
  operand.high = operand.elements_in(range.high) - 1;
}

/// Visits backwards each axis along which the primary operand descends.
void flip_descending_axes(Layout& layout) noexcept {
  if (layout.primary().low == 0) return;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (layout.primary().strides[axis] >= 0) continue;
    for (OperandLayout& operand : layout.operands) {
      const std::int64_t last = operand.strides[axis] * (layout.extents[axis] - 1);
      operand.origin += last;
      operand.address += last;
      operand.strides[axis] = -operand.strides[axis];
    }
  }
}

void add_subscripts(const Call& call, std::size_t i, Layout& layout) {
  const View& view = *call.operands.view(i);
  OperandLayout& operand = layout.operands[i];
  operand.is_indexed = true;
  operand.size = info(view.dtype()).size;
  const std::size_t first = subscripted_axis(call.operation, view);
  for (std::size_t axis = first; axis < first + call.operation.subscripts[i]; ++axis) {
    if (view.shape()[axis] > 1) operand.subscript_strides |= view.strides()[axis];
    layout.has_large_table |= view.shape()[axis] > kIndex32Limit;
  }
  const ByteRange range = call.ranges[i];
  layout.has_large_table |= std::max(-range.low, range.high) / operand.size > kIndex32Limit;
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

/// The first of the arrays whose broadcast parts have the most elements.
std::size_t largest_operand(const Call& call) {
  std::size_t largest = 0;
  std::int64_t size = -1;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    call.with_part(i, [&](const View& part) {
      if (part.size() > size) largest = i;
      size = std::max(size, part.size());
    });
  }
  return largest;
}

/// For a call whose outputs are all indexed.
std::size_t primary_of_scatter(const Call& call) {
  for (std::size_t i = call.operands.inputs.size(); i < call.operands.size(); ++i) {
    bool has_unit_stride = false;
    call.with_part(i, [&](const View& part) {
      const AxisList axes = axes_by_stride(part);
      has_unit_stride = !axes.empty() && std::abs(part.strides()[axes[0]]) == 1;
    });
    if (has_unit_stride) return i;
  }
  return largest_operand(call);
}

/// The reduced axes in row-major order, then the kept ones as they lie in the given operands.
AxisList ordered_axes(const Call& call, std::initializer_list<std::size_t> operands,
                      Layout& layout) {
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

  for (const std::size_t i : operands) {
    call.with_part(i, [&](const View& part) {
      for (const std::size_t axis : axes_by_stride(part))
        take(axis + domain.rank() - part.rank(), false);
    });
  }
  for (std::size_t axis = domain.rank(); axis-- > 0;) take(axis, false);
  return axes;
}

/// The first output that is not indexed, unless only another has the largest operand's fastest
/// axis.
std::size_t primary_output(const Call& call) {
  const std::size_t first = call.first_plain_output();
  if (first + 1 >= call.operands.size() || call.operation.indexed != 0) return first;
  // Counted from the last axis, since an input may have fewer.
  const auto fastest_axis = [&](std::size_t operand) {
    const View& view = *call.operands.view(operand);
    const AxisList axes = axes_by_stride(view);
    return axes.empty() ? 0 : view.rank() - axes[0];
  };
  const std::size_t wanted = fastest_axis(largest_operand(call));
  for (std::size_t i = first; i < call.operands.size(); ++i) {
    if (fastest_axis(i) == wanted) return i;
  }
  return first;
}

AxisList choose_axes(const Call& call, Layout& layout) {
  layout.primary_operand = call.first_plain_output();
  if (call.domain.reduced != 0) return ordered_axes(call, {largest_operand(call)}, layout);
  if (layout.primary_operand < call.operands.size()) {
    layout.primary_operand = primary_output(call);
    return axes_by_stride(*call.operands.view(layout.primary_operand));
  }
  layout.primary_operand = primary_of_scatter(call);
  return ordered_axes(call, {layout.primary_operand, largest_operand(call)}, layout);
}

}  // namespace

void Layout::permute(const AxisList& order) noexcept {
  if (std::is_sorted(order.begin(), order.end())) return;
  const auto reorder = [&](std::int64_t* values) {
    std::array<std::int64_t, kMaxRank> old;
    std::memcpy(old.data(), values, sizeof old);
    for (std::size_t i = 0; i < order.size(); ++i) values[i] = old[order[i]];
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
  return count > kIndex32Limit || has_large_table ||
         std::any_of(operands.begin(), operands.end(), [](const OperandLayout& operand) {
           return operand.high > kIndex32Limit || operand.low < -kIndex32Limit;
         });
}

Layout make_layout(const Call& call) {
  const Domain& domain = call.domain;
  const bool with_index = call.operation.analysis.uses_index;
  const bool reduces = domain.reduced != 0;

  Layout layout;
  const AxisList axes = choose_axes(call, layout);
  layout.inputs = call.operands.inputs.size();
  layout.count = domain.count();
  for (const std::uint8_t axis : axes) layout.extents.push_back(domain.extents[axis]);

  layout.operands.resize(call.operands.size() + (with_index ? 1 : 0));
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    OperandLayout& operand = layout.operands[i];
    const View* const view = call.operands.view(i);
    if (view == nullptr || view->size() == 0) {
      lay_out(operand, axes, [](std::size_t) { return 0; });
    } else {
      call.with_part(i, [&](const View& part) {
        lay_out(operand, axes, domain.strides_of(part));
        operand.size = info(part.dtype()).size;
        set_reach(operand, &part == view ? call.ranges[i] : byte_range_of(part));
      });
      operand.address = operand.elements_in<int>(
          static_cast<std::uint8_t>(reinterpret_cast<std::uintptr_t>(view->data())));
    }
    if (call.operation.is_indexed(i)) add_subscripts(call, i, layout);
  }
  if (with_index) {
    OperandLayout& index = layout.operands.back();
    lay_out(index, axes, [&](std::size_t axis) { return domain.row_major_stride(axis); });
    for (std::size_t i = 0; i < axes.size(); ++i)
      index.high += index.strides[i] * (layout.extents[i] - 1);
  }

  if (!reduces) flip_descending_axes(layout);
  if (axes.empty() && !reduces) {
    // One element counts as contiguous, and so shares the flat kernel.
    layout.extents.push_back(1);
    for (OperandLayout& operand : layout.operands)
      operand.strides[0] = operand.size != 0 && !operand.is_indexed ? 1 : 0;
    if (with_index) layout.operands.back().strides[0] = 1;
  }
  merge_axes(layout);
  return layout;
}

}  // namespace kgen::codegen
