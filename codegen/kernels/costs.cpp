#include "codegen/kernels/costs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace kgen::codegen {
namespace {

bool is_unit(std::int64_t stride) noexcept {
  return std::abs(stride) == 1;
}

/// Each of its functions gives one group of causes. Those that cost most come first.
class OperandCosts {
 public:
  OperandCosts(const Layout& layout, const Variant& variant, std::size_t operand) noexcept
      : layout_(layout),
        variant_(variant),
        array_(layout.operands[operand]),
        chosen_(variant.operands[operand]),
        is_output_(operand >= layout.inputs),
        row_axis_(static_cast<std::size_t>(
            std::find_if(array_.strides.begin(), array_.strides.begin() + layout.rank(), is_unit) -
            array_.strides.begin())) {}

  std::string worst(bool reduces) const {
    if (array_.is_indexed) return of_table();
    if (distinct_count() <= layout_.count / 2) return "";  // Broadcast, and so cached.
    if (!has_unit_stride())
      return "has no axis of stride 1, so memory also moves the gaps between its elements";
    if (reduces) return in_reduction();
    std::string cost;
    if (layout_.is_large()) cost = is_output_ ? of_large_output() : of_large_input();
    return cost.empty() ? of_accesses() : cost;
  }

 private:
  std::int64_t distinct_count() const noexcept {
    std::int64_t count = 1;
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis)
      count *= array_.strides[axis] != 0 ? layout_.extents[axis] : 1;
    return count;
  }

  /// A row here runs along the axis of stride 1.
  bool has_unit_stride() const noexcept { return row_axis_ < layout_.rank(); }
  std::int64_t row_bytes() const noexcept { return layout_.extents[row_axis_] * array_.size; }

  bool rows_are_whole_sectors() const noexcept {
    const bool is_reversed = array_.strides[row_axis_] < 0;
    std::int64_t bits = (array_.address + (is_reversed ? 1 : 0)) | layout_.extents[row_axis_];
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis)
      bits |= axis == row_axis_ ? 0 : array_.strides[axis];
    return (bits & (array_.elements_in(kSectorBytes) - 1)) == 0;
  }

  /// Whether some axis steps to the row that follows in memory.
  bool rows_adjoin() const noexcept {
    return std::any_of(
        array_.strides.begin(), array_.strides.begin() + layout_.rank(),
        [&](std::int64_t stride) { return std::abs(stride) == layout_.extents[row_axis_]; });
  }

  std::string of_table() const {
    if (!layout_.is_large() || !has_unit_stride() || row_bytes() % kSectorBytes == 0) return "";
    return fmt::format(
        "has rows of {} bytes, which are not whole 32-byte sectors, so its accesses are narrow and "
        "move their neighbours too; pad its rows",
        row_bytes());
  }

  std::string in_reduction() const {
    // Vectors lie along or across the reduced axes, as most of the bytes do.
    if (row_axis_ > 0 && row_axis_ < layout_.reduced_rank) {
      return "is contiguous along a reduced axis that is not the last, and a reduction's fixed "
             "order then moves it element by element; permute the reduced axes into memory's order";
    }
    if (chosen_.access == Access::Scattered) {
      return "moves element by element, since it is reversed, misaligned or in another order than "
             "most of the data";
    }
    const bool is_odd = row_axis_ >= layout_.reduced_rank && variant_.traversal.vector_width == 1 &&
                        layout_.extents[row_axis_] % 2 != 0;
    return layout_.is_large() && is_odd && array_.size <= kBankBytes
               ? "moves element by element, since it has an odd number of columns"
               : "";
  }

  std::string of_large_output() const {
    if (layout_.rank() == 1) return "";
    if (!rows_adjoin()) {
      if (!rows_are_whole_sectors() && layout_.extents[row_axis_] <= tuning::kMaxPrefetchedRow) {
        return "has rows that share 32-byte sectors with the gaps between them, and memory must "
               "read those sectors to write them";
      }
      if (row_bytes() < kCacheLineBytes)
        return "has rows shorter than a 128-byte cache line, which memory is slow to write";
    }
    const bool has_two_orders =
        std::any_of(variant_.operands.begin() + layout_.inputs, variant_.operands.end(),
                    [](const OperandVariant& output) { return output.through_shared(); });
    if (has_two_orders && !rows_are_whole_sectors()) {
      return "is misaligned, and with outputs in two orders each tile then writes parts of 32-byte "
             "sectors; pad its rows";
    }
    return "";
  }

  std::string of_large_input() const {
    const int bytes = chosen_.shared_width * array_.size;
    if (!chosen_.through_shared() || bytes >= kBankBytes) return "";
    return fmt::format("is loaded {} bytes at a time, since its rows are short and odd", bytes);
  }

  std::string of_accesses() const {
    if (chosen_.access == Access::Unaligned) {
      return fmt::format(
          "is misaligned: its address and outer strides are not multiples of 16 bytes{}",
          is_output_ ? "" : ", or not offset like the output's");
    }
    if (!chosen_.through_shared() && std::abs(array_.strides[0]) > 1) {
      return "moves element by element, since its order differs from the primary output's and it "
             "has "
             "no place in a tile";
    }
    if (chosen_.access == Access::Scattered || chosen_.access == Access::TwoRows) {
      return "moves element by element, since its order or alignment differs from the primary "
             "output's";
    }
    return "";
  }

  const Layout& layout_;
  const Variant& variant_;
  const OperandLayout& array_;
  const OperandVariant& chosen_;
  bool is_output_;
  std::size_t row_axis_;  // The layout's rank if there is none.
};

}  // namespace

std::string cost_of_operand(const Layout& layout, const Variant& variant, std::size_t operand,
                            bool reduces) {
  return OperandCosts(layout, variant, operand).worst(reduces);
}

}  // namespace kgen::codegen
