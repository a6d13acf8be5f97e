// A call's operands over the fewest axes that visit the same elements.
#pragma once

#include <bit>
#include <numeric>

#include "codegen/ops/call.hpp"
#include "codegen/plan/tuning.hpp"
#include "codegen/types/view.hpp"

namespace kgen::codegen {

/// One operand, or what its subscripts leave of it, over a layout's axes. All numbers count
/// elements.
struct OperandLayout {
  std::array<std::int64_t, kMaxRank> strides;
  std::int64_t origin;   ///< From the operand's pointer to the element visited first.
  std::int64_t address;  ///< Of that element. Only the low bits mean anything.
  std::int64_t low;      ///< The least offset reached, from the pointer.
  std::int64_t high;     ///< The greatest.
  int size;              ///< Bytes in an element; 0 for a scalar and for the index.
  bool is_indexed;
  std::int64_t subscript_strides;  ///< Their OR, which shows the alignment that subscripts keep.

  /// How many whole elements fit in so many bytes. It must be an array.
  template <class Integer>
  Integer elements_in(Integer bytes) const noexcept {
    return bytes >> std::countr_zero<unsigned>(size);
  }
};

/// Axes are numbered fastest first. Without reductions there is at least one, of extent 1 only if
/// it is the only one.
struct Layout {
  FixedVector<std::int64_t, kMaxRank> extents;
  /// One for each operand, scalars included, and one more for the row-major index if it is used.
  FixedVector<OperandLayout, kMaxOperands + 1> operands;
  std::size_t inputs;
  std::size_t primary_operand;
  bool has_large_table = false;  ///< An indexed operand's own offsets or extents need 64 bits.
  std::size_t reduced_rank = 0;  ///< How many of the first axes are reduced.
  std::int64_t count;

  std::size_t rank() const noexcept { return extents.size(); }

  /// The operand whose order in memory the axes follow, and to which vectors are aligned: the first
  /// output that is not indexed, or a later one that lies as the largest operand does. If all are
  /// indexed, it is the first one with an axis of stride 1, or else the largest operand.
  const OperandLayout& primary() const noexcept { return operands[primary_operand]; }

  /// Whether the call is worth choices that need a kernel of their own.
  bool is_large() const noexcept { return count >= tuning::kLargeCall; }

  bool has_indexed_operand() const noexcept {
    return std::any_of(operands.begin(), operands.end(),
                       [](const OperandLayout& operand) { return operand.is_indexed; });
  }

  /// The most multiplications that the offsets of all operands at one position take.
  std::size_t terms() const noexcept { return operands.size() * rank(); }

  /// Whether, in this operand, the axis `next` carries on where `axis` ends.
  bool continues(const OperandLayout& operand, std::size_t axis, std::size_t next) const noexcept {
    return operand.strides[axis] * (extents[axis] - 1) ==
           operand.strides[next] - operand.strides[axis];
  }

  bool is_broadcast(const OperandLayout& operand) const noexcept {
    for (std::size_t axis = 0; axis < rank(); ++axis) {
      if (operand.strides[axis] == 0) return true;
    }
    return false;
  }

  /// The number of positions along the axes from `first` up to `last`.
  std::int64_t count_along(std::size_t first, std::size_t last) const noexcept {
    return std::accumulate(extents.begin() + first, extents.begin() + last, std::int64_t{1},
                           std::multiplies());
  }

  /// Whether a position or an offset may not fit in 31 bits.
  bool needs_index64() const noexcept;

  /// Renumbers the axes: the new axis `i` is the old `order[i]`.
  void permute(const AxisList& order) noexcept;

  /// Makes two axes of one. The faster has `extent`, which must divide the old extent.
  void split(std::size_t axis, std::int64_t extent) noexcept;
};

/// Broadcasts the inputs, drops axes of extent 1, flips and sorts the rest so that the primary
/// operand is visited in ascending order, and merges neighbours that are contiguous in every
/// operand. The call must be checked and have rows.
///
/// A reduction's order is fixed, so its reduced axes come first as they are, and none is flipped.
/// The kept axes are sorted by the largest operand. There may be no axes of either kind.
Layout make_layout(const Call& call);

}  // namespace kgen::codegen
