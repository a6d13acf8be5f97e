#include "codegen/plan/vectorize.hpp"

#include <cstdlib>

namespace kgen::codegen {
namespace {

/// Whether the track takes equal steps all through a run.
bool steps_evenly(const Layout& layout, const Track& track, const Cut& cut) noexcept {
  const AxisList& axes = *cut.axes;
  for (std::size_t i = 1; i < cut.span; ++i) {
    if (!layout.continues(track, axes[i - 1], axes[i])) return false;
  }
  return true;
}

/// A number with the low bits clear that are clear in the lowest address of every run.
std::int64_t address_bits(const Layout& layout, const Track& track, const Cut& cut,
                          bool reversed) noexcept {
  const AxisList& axes = *cut.axes;
  const Track& lead = layout.lead_track();
  const std::int64_t sign = reversed ? -1 : 1;

  // Positions are measured against the first output's address if runs follow that.
  const std::int64_t head = cut.phased ? -lead.address : cut.head;
  std::int64_t bits = track.address + sign * head + (reversed ? 1 : 0);
  for (std::size_t i = cut.span; i < axes.size(); ++i) {
    bits |= track.strides[axes[i]] - (cut.phased ? sign * lead.strides[axes[i]] : 0);
  }
  return bits;
}

}  // namespace

Cut cut_evenly(const Layout& layout, const AxisList& axes, std::size_t most_axes,
               int lanes) noexcept {
  std::size_t span = 1;
  std::int64_t positions = layout.extents[axes[0]];
  while ((positions & (lanes - 1)) != 0 && span < most_axes) {
    positions *= layout.extents[axes[span++]];
  }
  return {&axes, lanes, span, (positions & (lanes - 1)) == 0};
}

Cut cut_phased(const AxisList& axes, std::size_t line_axes, int lanes) noexcept {
  return {&axes, lanes, line_axes, false, 0, true};
}

Reaching reach_by(const Layout& layout, const Track& track, const Cut& cut) noexcept {
  if (cut.lanes == 1) return {Access::Aligned, false};
  const std::int64_t stride = track.strides[(*cut.axes)[0]];
  if (std::abs(stride) > 1 || !steps_evenly(layout, track, cut)) return {Access::Scattered, false};
  if (stride == 0) return {Access::Repeated, false};

  const bool reversed = stride < 0;
  const std::int64_t bytes = (address_bits(layout, track, cut, reversed) & 15) * track.size;
  const int alignment = std::min(cut.lanes * track.size, kAccessBytes);
  return {(bytes & (alignment - 1)) == 0 ? Access::Aligned : Access::Unaligned, reversed};
}

void follow_cut(const Layout& layout, std::size_t operand, const Cut& cut,
                OperandVariant& variant) noexcept {
  const Track& track = layout.tracks[operand];
  if (operand >= layout.lead) {
    variant.access = writes_whole_runs(layout, track, cut) ? Access::Aligned : Access::Scattered;
  } else if (track.size != 0) {
    const Reaching how = reach_by(layout, track, cut);
    variant.access = how.access;
    variant.reversed = how.reversed;
  }
}

}  // namespace kgen::codegen
