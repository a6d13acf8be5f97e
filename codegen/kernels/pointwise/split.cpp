#include "codegen/kernels/pointwise/split.hpp"

#include <optional>

#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

/// The widest vector for which each operand that moves along a row needs only one access.
int widest_vector(const Layout& layout) noexcept {
  if (layout.primary().strides[0] != 1) return 1;
  int width = kAccessBytes;
  for (const OperandLayout& operand : layout.operands) {
    if (operand.strides[0] != 0 && operand.size != 0)
      width = std::min(width, operand.elements_in(kAccessBytes));
  }
  while (width > 1 && width * layout.terms() > tuning::kMaxTermsInVector) width /= 2;
  return width;
}

/// Splits the domain into back-to-back vectors, if all can then be aligned in the primary operand.
std::optional<VectorSplit> aligned_split(const Layout& layout, const AxisList& axes,
                                         int width) noexcept {
  const OperandLayout& output = layout.primary();
  VectorSplit split = split_evenly(layout, axes, layout.rank(), width);
  if (const std::int64_t peeled = -output.address & (width - 1); peeled != 0) {
    split = {&axes, width, layout.rank(), false, std::min(peeled, layout.count)};
    if (layout.rank() == 1) return split;
  }
  return stores_whole_vectors(layout, output, split) ? std::optional(split) : std::nullopt;
}

/// Whether vectors that cross rows would load or store some operand element by element, at a
/// greater cost than that of peeling the rows or, if they are too short, of narrower vectors.
bool crossing_costs_more(const Layout& layout, const VectorSplit& split, bool can_peel) noexcept {
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    const OperandLayout& operand = layout.operands[i];
    if (operand.size == 0 || choose_access(layout, operand, split).access != Access::Scattered)
      continue;
    const Access access = i < layout.inputs || operand.strides[0] == 0
                              ? crossing_access(layout, operand, split)
                              : Access::Scattered;
    // A broadcast operand hits the cache.
    const bool is_cheap = can_peel
                              ? access == Access::TwoRows &&
                                    layout.extents[0] < tuning::kCrossedRowVectors * split.width
                              : !operand.is_indexed && layout.is_broadcast(operand);
    if (access != Access::PerRow && !is_cheap) return true;
  }
  return false;
}

/// Whether the vectors would be contiguous in some output, but misaligned. A warp's stores of their
/// elements would each write a part of every sector, so a large call does better with narrower
/// ones.
bool misaligns_an_output(const Layout& layout, const VectorSplit& split) noexcept {
  return layout.is_large() &&
         std::any_of(layout.operands.begin() + layout.inputs, layout.operands.end(),
                     [&](const OperandLayout& output) {
                       return output.size != 0 && &output != &layout.primary() &&
                              choose_access(layout, output, split).access == Access::Unaligned;
                     });
}

}  // namespace

VectorSplit choose_split(const Layout& layout, const AxisList& axes) noexcept {
  const int widest = widest_vector(layout);
  const bool long_rows = layout.extents[0] >= tuning::kPeeledRowVectors * widest;
  const int narrow_bytes = layout.is_large() && !layout.has_indexed_operand()
                               ? tuning::kNarrowVectorBytesIfLarge
                               : tuning::kNarrowVectorBytes;
  for (int width = widest;; width /= 2) {
    const bool may_scatter = !long_rows && width * layout.primary().size <= narrow_bytes;
    std::optional<VectorSplit> split = aligned_split(layout, axes, width);
    if (split && split->spanned_axes > 1 && !may_scatter &&
        crossing_costs_more(layout, *split, long_rows)) {
      split.reset();
    }
    if (!split && long_rows) split = split_at_alignment(axes, 1, width);
    if (split && !misaligns_an_output(layout, *split)) return *split;
  }
}

Access crossing_access(const Layout& layout, const OperandLayout& input,
                       const VectorSplit& split) noexcept {
  if (split.spanned_axes == 1 || layout.extents[0] < split.width) return Access::Scattered;
  if (input.strides[0] == 0) return Access::PerRow;
  return layout.is_large() && !input.is_indexed && split.width > 2 ? Access::TwoRows
                                                                   : Access::Scattered;
}

}  // namespace kgen::codegen
