#include "codegen/plan/vectorize.hpp"

#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

/// Whether the operand has one stride all through a vector.
bool has_one_stride(const Layout& layout, const OperandLayout& operand,
                    const VectorSplit& split) noexcept {
  const AxisList& axes = *split.axes;
  for (std::size_t i = 1; i < split.spanned_axes; ++i) {
    if (!layout.continues(operand, axes[i - 1], axes[i])) return false;
  }
  return true;
}

/// The OR of the first vector's lowest address and the strides between vectors, in elements. Its
/// trailing zeros give the alignment that all vectors have.
std::int64_t address_bits(const Layout& layout, const OperandLayout& operand,
                          const VectorSplit& split, bool reversed) noexcept {
  const AxisList& axes = *split.axes;
  const auto lowest_after = [&](std::int64_t peeled) {
    return reversed ? operand.address - peeled + 1 : operand.address + peeled;
  };
  std::int64_t bits = operand.subscript_strides;
  if (!split.peels_lines) [[likely]] {
    for (std::size_t i = split.spanned_axes; i < axes.size(); ++i) bits |= operand.strides[axes[i]];
    return bits | lowest_after(split.peeled);
  }
  // Peeling aligns the primary operand, so what matters then is the offset relative to that.
  const OperandLayout& output = layout.primary();
  const std::int64_t sign = reversed ? -1 : 1;
  for (std::size_t i = split.spanned_axes; i < axes.size(); ++i)
    bits |= operand.strides[axes[i]] - sign * output.strides[axes[i]];
  return bits | lowest_after(-output.address);
}

}  // namespace

VectorSplit split_evenly(const Layout& layout, const AxisList& axes, std::size_t max_axes,
                         int width) noexcept {
  std::size_t spanned = 1;
  std::int64_t positions = layout.extents[axes[0]];
  while ((positions & (width - 1)) != 0 && spanned < max_axes) {
    positions *= layout.extents[axes[spanned++]];
  }
  return {&axes, width, spanned, (positions & (width - 1)) == 0};
}

AccessChoice choose_access(const Layout& layout, const OperandLayout& operand,
                           const VectorSplit& split) noexcept {
  if (split.width == 1) return {Access::Aligned, false};
  const std::int64_t stride = operand.strides[(*split.axes)[0]];
  if (std::abs(stride) > 1 || !has_one_stride(layout, operand, split)) {
    return {Access::Scattered, false};
  }
  if (stride == 0) return {Access::Repeated, false};

  const bool reversed = stride < 0;
  const std::int64_t bytes = (address_bits(layout, operand, split, reversed) & 15) * operand.size;
  const int alignment = std::min(split.width * operand.size, kAccessBytes);
  return {(bytes & (alignment - 1)) == 0 ? Access::Aligned : Access::Unaligned, reversed};
}

void set_access(const Layout& layout, std::size_t operand, const VectorSplit& split,
                OperandVariant& variant) noexcept {
  const OperandLayout& laid_out = layout.operands[operand];
  if (operand >= layout.inputs) {
    const bool is_aligned = stores_whole_vectors(layout, laid_out, split);
    variant.access = is_aligned ? Access::Aligned : Access::Scattered;
  } else if (laid_out.size != 0) {
    const AccessChoice choice = choose_access(layout, laid_out, split);
    variant.access = choice.access;
    variant.reversed = choice.reversed;
  }
}

}  // namespace kgen::codegen
