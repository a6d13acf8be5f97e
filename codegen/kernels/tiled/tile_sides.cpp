#include "codegen/kernels/tiled/tile_sides.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace kgen::codegen {
namespace {

int widest_vector_of(const OperandLayout& operand) noexcept {
  return operand.elements_in(kAccessBytes);
}

}  // namespace

TileSides::TileSides(const Layout& layout, const TileAxes& tile_axes) noexcept
    : layout_(layout),
      tile_axes_(tile_axes),
      transposed_(storage_.data(), tile_axes.transposed.size()),
      whole_cells_(tile_axes.extents[kInnerAxis]) {
  order(direct_, layout.primary_operand, kDirectAxis);
  for (std::size_t i = 0; i < transposed_.size(); ++i)
    order(transposed_[i], tile_axes.transposed[i].operand, tile_axes.transposed[i].fastest);

  const int direct_width = widest_direct_vector();
  if (!layout.is_large() || !crossing_would_scatter(direct_))
    keep_whole_if_short(direct_, direct_width);
  for (const SideChoice& choice : transposed_) {
    if (!crossing_would_scatter(choice))
      keep_whole_if_short(choice, widest_vector_of(*choice.operand));
  }

  vectorize(direct_, direct_width);
  for (SideChoice& choice : transposed_) vectorize(choice, widest_vector_of(*choice.operand));
}

bool TileSides::line_fits_one_tile() const noexcept {
  const std::int64_t line = direct_.whole_cells * tile_axes_.extents[direct_.side.line_axis()];
  return line <= direct_.operand->elements_in(tuning::kOneTileBytes);
}

// A transposed output needs the results of a plain box. And whole axes may make the lines so long
// that the sectors at their ends do not matter.
bool TileSides::allows_halo() const noexcept {
  return !tile_axes_.has_transposed_output &&
         direct_.whole_cells * direct_.operand->size < tuning::kNoHaloStepBytes;
}

bool TileSides::shifts_to_sectors() const noexcept {
  // Halves of sectors cost less than a halo does on the short lines that three orders leave.
  const int enough = tile_axes_.has_three_orders() ? kAccessBytes : kSectorBytes;
  return layout_.is_large() && allows_halo() && !line_fits_one_tile() &&
         !direct_.has_lines_aligned_to(enough);
}

/// Orders a side's axes: the inner one, its fastest, then the other two by its own strides.
void TileSides::order(SideChoice& choice, std::size_t operand, TileAxis fastest) const noexcept {
  choice.operand = &layout_.operands[operand];
  choice.stores = operand >= layout_.inputs;
  const auto distance = [&](TileAxis axis) {
    const AxisList& parts = tile_axes_.parts[axis];
    const std::int64_t stride = parts.empty() ? 0 : choice.operand->strides[parts[0]];
    // A stride of 0 wraps round to the greatest distance, so a broadcast axis comes last.
    return static_cast<std::uint64_t>(std::abs(stride)) - 1;
  };
  PerTileAxis<TileAxis> axes{kInnerAxis, fastest,
                             fastest == kDirectAxis ? kTransposedAxis : kDirectAxis,
                             fastest == kOuterAxis ? kTransposedAxis : kOuterAxis};
  if (distance(axes[3]) < distance(axes[2])) std::swap(axes[2], axes[3]);

  choice.side = {axes};
  choice.axes.resize(layout_.rank());
  std::uint8_t* next = choice.axes.data();
  for (const TileAxis axis : axes) {
    const AxisList& parts = tile_axes_.parts[axis];
    for (std::size_t i = 0; i < parts.size(); ++i) *next++ = parts[i];
  }
}

int TileSides::widest_direct_vector() const noexcept {
  int width = kAccessBytes;
  const SideChoice* next_transposed = transposed_.data();  // They are in the operands' order.
  for (const OperandLayout& operand : layout_.operands) {
    if (next_transposed != transposed_.data() + transposed_.size() &&
        next_transposed->operand == &operand) {
      ++next_transposed;
    } else if (operand.size != 0 && operand.strides[0] != 0) {
      width = std::min(width, widest_vector_of(operand));
    }
  }
  return width;
}

/// A short axis whose extent is not a multiple of the width would leave vectors partly empty. If
/// one tile covers it exactly, and memory is contiguous into the next axis, vectors can cross.
void TileSides::keep_whole_if_short(const SideChoice& choice, int width) noexcept {
  const TileAxis axis = choice.side.order[1];
  const AxisList& next = tile_axes_.parts[choice.side.order[2]];
  const std::int64_t extent = tile_axes_.extents[axis];
  const std::int64_t cells = tile_axes_.extents[kInnerAxis] * extent;
  std::int64_t longest = layout_.is_large() ? tuning::kWholeExtentIfLarge : tuning::kWholeExtent;
  if (tile_axes_.has_three_orders() && &choice != &direct_)
    longest = std::min(longest, tuning::kWholeExtentInThreeOrders);
  if (is_whole_[axis] || cells > longest || (cells & (width - 1)) == 0 || next.empty() ||
      whole_cells_ * extent > tuning::kMaxWholeCells ||
      !layout_.continues(*choice.operand, tile_axes_.parts[axis].back(), next[0])) {
    return;
  }
  // At least one axis must not be whole, since lines need one to run along.
  const auto open_axes = std::count(is_whole_.begin(), is_whole_.end(), false) -
                         (tile_axes_.parts[kOuterAxis].empty() ? 1 : 0);
  if (open_axes == 1) return;
  is_whole_[axis] = true;
  whole_cells_ *= extent;
}

/// Whether vectors that crossed the end of a side's fastest axis would not be contiguous. If that
/// axis is shorter than one vector, crossing is still the better choice.
bool TileSides::crossing_would_scatter(const SideChoice& choice) const noexcept {
  const int width = widest_vector_of(*choice.operand);
  const AxisList& next = tile_axes_.parts[choice.side.order[2]];
  std::int64_t cells = tile_axes_.extents[kInnerAxis] * tile_axes_.extents[choice.side.order[1]];
  if (cells < width) return false;
  for (std::size_t i = 1; i < next.size(); ++i) {
    cells *= layout_.extents[next[i - 1]];
    if ((cells & (width - 1)) == 0) break;
    if (!layout_.continues(*choice.operand, next[i - 1], next[i])) return true;
  }
  return false;
}

/// Finds the side's lines, and the widest vectors that are contiguous in them.
void TileSides::vectorize(SideChoice& choice, int widest) const noexcept {
  TileSide& side = choice.side;
  choice.whole_cells = 1;
  choice.line_axes = 0;
  for (; is_whole_[side.line_axis()]; ++side.whole) {
    choice.whole_cells *= tile_axes_.extents[side.line_axis()];
    choice.line_axes += tile_axes_.parts[side.line_axis()].size();
  }
  choice.line_axes += tile_axes_.parts[side.line_axis()].size();

  const std::int64_t line = choice.whole_cells * tile_axes_.extents[side.line_axis()];
  while (widest >= 2 * line) widest /= 2;
  if (&choice != &direct_ || !shifts_to_sectors() || !try_misaligned(choice, widest)) {
    int width = widest;
    while (!try_aligned(choice, width) && !try_misaligned(choice, width)) width /= 2;
  }
  side.width = static_cast<std::uint8_t>(choice.split.width);
  side.partial = !choice.split.even;
}

/// Tries aligned vectors of this width or, as they still beat misaligned ones, of half of it.
bool TileSides::try_aligned(SideChoice& choice, int width) const noexcept {
  const bool is_widest = width > 1 && width * choice.operand->size == kAccessBytes;
  for (int tried = width; tried >= (is_widest ? width / 2 : width); tried /= 2) {
    choice.split = split_evenly(layout_, choice.axes, choice.line_axes, tried);
    const AccessChoice how = choose_access(layout_, *choice.operand, choice.split);
    if (how.access == Access::Aligned && !(choice.stores && how.reversed)) return true;
  }
  return false;
}

/// An input's vectors can be loaded from anywhere. An output's lines are aligned one by one.
bool TileSides::try_misaligned(SideChoice& choice, int width) const noexcept {
  choice.split = choice.stores ? split_at_alignment(choice.axes, choice.line_axes, width)
                               : split_evenly(layout_, choice.axes, choice.line_axes, width);
  const auto [access, reversed] = choose_access(layout_, *choice.operand, choice.split);
  const bool is_contiguous = access == Access::Aligned || access == Access::Unaligned;
  return is_contiguous &&
         (choice.stores ? width > 1 && !reversed : width * choice.operand->size >= kBankBytes);
}

}  // namespace kgen::codegen
