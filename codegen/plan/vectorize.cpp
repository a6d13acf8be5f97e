#include "codegen/plan/vectorize.hpp"

#include <cstdlib>

namespace kgen::codegen {
namespace {

/// Whether the track takes equal steps all through a run.
bool steps_evenly(const Layout& layout, const OperandLayout& track,
                  const VectorSplit& split) noexcept {
  const AxisList& axes = *split.axes;
  for (std::size_t i = 1; i < split.span; ++i) {
    if (!layout.continues(track, axes[i - 1], axes[i])) return false;
  }
  return true;
}

/// A number with the low bits clear that are clear in the lowest address of every run.
std::int64_t address_bits(const Layout& layout, const OperandLayout& track,
                          const VectorSplit& split, bool reversed) noexcept {
  const AxisList& axes = *split.axes;
  const OperandLayout& lead = layout.lead_operand();
  const std::int64_t sign = reversed ? -1 : 1;

  // Positions are measured against the first output's address if runs follow that.
  const std::int64_t head = split.peeled ? -lead.address : split.head;
  std::int64_t bits = track.address + sign * head + (reversed ? 1 : 0);
  for (std::size_t i = split.span; i < axes.size(); ++i) {
    bits |= track.strides[axes[i]] - (split.peeled ? sign * lead.strides[axes[i]] : 0);
  }
  return bits;
}

}  // namespace

VectorSplit split_evenly(const Layout& layout, const AxisList& axes, std::size_t most_axes,
                         int lanes) noexcept {
  std::size_t span = 1;
  std::int64_t positions = layout.extents[axes[0]];
  while ((positions & (lanes - 1)) != 0 && span < most_axes) {
    positions *= layout.extents[axes[span++]];
  }
  return {&axes, lanes, span, (positions & (lanes - 1)) == 0};
}

VectorSplit split_at_alignment(const AxisList& axes, std::size_t line_axes, int lanes) noexcept {
  return {&axes, lanes, line_axes, false, 0, true};
}

AccessChoice choose_access(const Layout& layout, const OperandLayout& track,
                           const VectorSplit& split) noexcept {
  if (split.lanes == 1) return {Access::Aligned, false};
  const std::int64_t stride = track.strides[(*split.axes)[0]];
  if (std::abs(stride) > 1 || !steps_evenly(layout, track, split))
    return {Access::Scattered, false};
  if (stride == 0) return {Access::Repeated, false};

  const bool reversed = stride < 0;
  const std::int64_t bytes = (address_bits(layout, track, split, reversed) & 15) * track.size;
  const int alignment = std::min(split.lanes * track.size, kAccessBytes);
  return {(bytes & (alignment - 1)) == 0 ? Access::Aligned : Access::Unaligned, reversed};
}

void set_access(const Layout& layout, std::size_t operand, const VectorSplit& split,
                OperandVariant& variant) noexcept {
  const OperandLayout& track = layout.operands[operand];
  if (operand >= layout.lead) {
    variant.access =
        stores_whole_vectors(layout, track, split) ? Access::Aligned : Access::Scattered;
  } else if (track.size != 0) {
    const AccessChoice how = choose_access(layout, track, split);
    variant.access = how.access;
    variant.reversed = how.reversed;
  }
}

}  // namespace kgen::codegen
