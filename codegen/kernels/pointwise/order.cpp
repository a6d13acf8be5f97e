#include "codegen/kernels/pointwise/order.hpp"

#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

/// For an input with short rows, the axis that steps to the next row in its memory; else 0.
std::size_t axis_after_short_rows(const Layout& layout) noexcept {
  for (std::size_t i = 0; i < layout.inputs; ++i) {
    const OperandLayout& input = layout.operands[i];
    if (layout.is_broadcast(input) ||
        layout.extents[0] >= input.elements_in(tuning::kShortRowBytes)) {
      continue;
    }
    for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
      if (layout.continues(input, 0, axis)) return axis;
    }
  }
  return 0;
}

}  // namespace

void reorder_for_short_rows(Layout& layout) noexcept {
  std::size_t from = axis_after_short_rows(layout);
  std::size_t to = 1;
  std::int64_t written = layout.extents[0] * layout.primary().size;
  const auto is_enough = [](std::int64_t bytes) {
    return bytes >= tuning::kMinWriteBytes && bytes % kSectorBytes == 0;
  };
  for (; to < from && !is_enough(written); ++to) {
    std::int64_t part = 1;
    while (!is_enough(written * part)) part *= 2;
    const std::int64_t extent = layout.extents[to];
    if (extent > tuning::kMinSplitPieces * part && extent % part == 0 && layout.rank() < kMaxRank) {
      layout.split(to, part);
      ++from;
    }
    written *= layout.extents[to];
    // Clamp it against overflow: past kMinWriteBytes, only its offset in a sector matters.
    written = std::min(written, tuning::kMinWriteBytes + written % kSectorBytes);
  }
  if (to >= from) return;

  AxisList order;
  order.resize(layout.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + to, order.begin() + from, order.begin() + from + 1);
  layout.permute(order);
}

std::int64_t repeats_past_l2(const Layout& layout) noexcept {
  // The positions before a repeat are at most those along all axes but the slowest.
  if (!layout.is_large() ||
      layout.count_along(0, layout.rank() - 1) <= tuning::kMinL2ReusePositions)
    return 1;
  const auto positions_in_l2 = [&] {
    int bytes = 0;
    for (const OperandLayout& operand : layout.operands)
      bytes += layout.is_broadcast(operand) ? 0 : operand.size;
    return tuning::kL2ReuseBytes / std::max(bytes, 1);
  };

  std::int64_t repeats = 1;
  for (std::size_t i = 0; i < layout.inputs; ++i) {
    std::int64_t positions = 1;
    std::int64_t elements = 1;
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      if (layout.operands[i].strides[axis] != 0) {
        elements *= layout.extents[axis];
      } else if (elements > positions / tuning::kPositionsPerRereadElement &&
                 positions > positions_in_l2()) {
        repeats = std::max(repeats, layout.count / positions);
      }
      positions *= layout.extents[axis];
    }
  }
  return repeats;
}

}  // namespace kgen::codegen
