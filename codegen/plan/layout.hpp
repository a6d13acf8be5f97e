// A launch's operands over the fewest axes that visit the same elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "codegen/types/operands.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {

using AxisList = FixedVector<std::uint8_t, kMaxRank>;

/// One operand over a layout's axes. All numbers count elements.
struct OperandLayout {
  std::array<std::int64_t, kMaxRank> strides;
  std::int64_t origin;   ///< From the operand's pointer to the element visited first.
  std::int64_t address;  ///< Of that element. Only the low bits mean anything.
  std::int64_t low;      ///< The least offset reached, from the pointer.
  std::int64_t high;     ///< The greatest.
  int size;              ///< Bytes in an element; 0 if the track has no memory.
};

/// Axes are numbered fastest first. There is at least one, and only then may an extent be 1.
struct Layout {
  FixedVector<std::int64_t, kMaxRank> extents;
  /// One for each operand, scalars included, and one more for the row-major index if it is used.
  FixedVector<OperandLayout, kMaxOperands + 1> operands;
  std::size_t lead;  ///< The first output's track, and so the number of inputs.
  std::int64_t count;

  std::size_t rank() const noexcept { return extents.size(); }
  const OperandLayout& lead_operand() const noexcept { return operands[lead]; }

  /// The products in the offsets of all operands at one position, at most.
  std::size_t terms() const noexcept { return operands.size() * rank(); }

  /// Whether `next` carries on where `axis` ends, in this track.
  bool continues(const OperandLayout& track, std::size_t axis, std::size_t next) const noexcept {
    return track.strides[axis] * (extents[axis] - 1) == track.strides[next] - track.strides[axis];
  }

  /// Renumbers the axes: the new axis `i` is the old `order[i]`.
  void permute(const AxisList& order) noexcept;

  /// Makes two axes of one. The faster has `extent`, which must divide the old extent.
  void split(std::size_t axis, std::int64_t extent) noexcept;
};

/// Broadcasts the inputs, drops axes of extent 1, flips and sorts the rest so that the first output
/// is written in ascending order, and merges neighbours that every operand runs through evenly.
/// The call must be checked and not empty.
Layout make_layout(Operands operands, bool with_index) noexcept;

}  // namespace kgen::codegen
