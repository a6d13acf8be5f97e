#include "codegen/plan/layout.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "codegen/types/dtype.hpp"

namespace kgen::codegen {
namespace {

/// The output's axes of more than one element, from the smallest stride to the largest.
AxisList axes_by_stride(const View& output) noexcept {
  const auto stride = [&](std::size_t axis) { return std::abs(output.strides()[axis]); };
  AxisList axes;
  for (std::size_t axis = output.rank(); axis-- > 0;) {
    if (output.shape()[axis] == 1) continue;
    // Insertion sort: there are few, and they usually arrive in order.
    std::size_t place = axes.size();
    axes.resize(place + 1);
    for (; place > 0 && stride(axes[place - 1]) > stride(axis); --place) {
      axes[place] = axes[place - 1];
    }
    axes[place] = static_cast<std::uint8_t>(axis);
  }
  return axes;
}

std::int64_t broadcast_stride(const View& view, std::size_t axis, std::size_t rank) noexcept {
  if (axis + view.rank() < rank) return 0;
  const std::size_t own_axis = axis + view.rank() - rank;
  return view.shape()[own_axis] == 1 ? 0 : view.strides()[own_axis];
}

std::int64_t row_major_stride(const View& output, std::size_t axis) noexcept {
  std::int64_t stride = 1;
  for (const std::int64_t extent : output.shape().subspan(axis + 1)) stride *= extent;
  return stride;
}

template <class StrideOf>
void trace(OperandLayout& track, const View& output, const AxisList& axes,
           StrideOf stride_of) noexcept {
  std::int64_t origin = 0;
  std::int64_t low = 0;
  std::int64_t high = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t stride = stride_of(axes[i]);
    const std::int64_t last = stride * (output.shape()[axes[i]] - 1);
    const bool flip = output.strides()[axes[i]] < 0;
    track.strides[i] = flip ? -stride : stride;
    origin += flip ? last : 0;
    low += std::min<std::int64_t>(last, 0);
    high += std::max<std::int64_t>(last, 0);
  }
  track.origin = track.address = origin;
  track.low = low;
  track.high = high;
  track.size = 0;
}

void merge_axes(Layout& layout) noexcept {
  std::size_t kept = 0;
  for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
    const auto even = [&](const OperandLayout& track) {
      return layout.continues(track, kept, axis);
    };
    if (std::all_of(layout.operands.begin(), layout.operands.end(), even)) {
      layout.extents[kept] *= layout.extents[axis];
    } else if (++kept != axis) {
      layout.extents[kept] = layout.extents[axis];
      for (OperandLayout& track : layout.operands) track.strides[kept] = track.strides[axis];
    }
  }
  layout.extents.resize(kept + 1);
}

}  // namespace

void Layout::permute(const AxisList& order) noexcept {
  const auto reorder = [&](std::int64_t* values) {
    FixedVector<std::int64_t, kMaxRank> reordered;
    for (const std::uint8_t axis : order) reordered.push_back(values[axis]);
    std::copy(reordered.begin(), reordered.end(), values);
  };
  reorder(extents.data());
  for (OperandLayout& track : operands) reorder(track.strides.data());
}

void Layout::split(std::size_t axis, std::int64_t extent) noexcept {
  const auto insert_after = [axis, end = rank()](std::int64_t* values, std::int64_t value) {
    std::copy_backward(values + axis + 1, values + end, values + end + 1);
    values[axis + 1] = value;
  };
  for (OperandLayout& track : operands)
    insert_after(track.strides.data(), track.strides[axis] * extent);
  extents.resize(rank() + 1);
  insert_after(extents.data(), extents[axis] / extent);
  extents[axis] = extent;
}

Layout make_layout(Operands operands, bool with_index) noexcept {
  const View& output = operands.outputs.front();
  const AxisList axes = axes_by_stride(output);

  Layout layout;
  layout.lead = operands.inputs.size();
  layout.count = output.size();
  for (const std::uint8_t axis : axes) layout.extents.push_back(output.shape()[axis]);
  layout.operands.resize(operands.size() + (with_index ? 1 : 0));

  for (std::size_t i = 0; i < operands.size(); ++i) {
    OperandLayout& track = layout.operands[i];
    const View* view = operands.view(i);
    if (view == nullptr) {
      trace(track, output, axes, [](std::size_t) { return std::int64_t{0}; });
      continue;
    }
    trace(track, output, axes,
          [&](std::size_t axis) { return broadcast_stride(*view, axis, output.rank()); });
    track.size = info(view->dtype()).size;
    const auto low_bits = static_cast<std::uint8_t>(reinterpret_cast<std::uintptr_t>(view->data()));
    track.address += low_bits >> std::countr_zero(static_cast<unsigned>(track.size));
  }
  if (with_index) {
    trace(layout.operands.back(), output, axes,
          [&](std::size_t axis) { return row_major_stride(output, axis); });
  }

  if (axes.empty()) {
    // One element is a dense line like any other, and shares its kernel.
    layout.extents.push_back(1);
    for (OperandLayout& track : layout.operands) track.strides[0] = track.size != 0 ? 1 : 0;
    if (with_index) layout.operands.back().strides[0] = 1;
  }
  merge_axes(layout);
  return layout;
}

}  // namespace kgen::codegen
