// Splitting the positions of a layout into vectors, and how each operand can then be accessed.
#pragma once

#include "codegen/plan/layout.hpp"
#include "codegen/plan/variant.hpp"

namespace kgen::codegen {

/// A way to split positions into vectors of `width` consecutive ones.
struct VectorSplit {
  const AxisList* axes;  ///< All the axes, in the order of the traversal.
  int width;
  std::size_t spanned_axes;  ///< How many of the first axes one vector may move along.
  bool even;                 ///< Those axes hold a whole number of vectors.
  std::int64_t peeled = 0;   ///< Tail elements before the first vector.
  bool peels_lines = false;  ///< Each row or tile line is aligned on its own; `peeled` is unused.
};

/// Vectors from position 0 that span as few axes as divide evenly into them, at most `max_axes`.
VectorSplit split_evenly(const Layout& layout, const AxisList& axes, std::size_t max_axes,
                         int width) noexcept;

/// Vectors that start wherever the primary operand is aligned, in lines of the first `line_axes`
/// axes.
inline VectorSplit split_at_alignment(const AxisList& axes, std::size_t line_axes,
                                      int width) noexcept {
  return {
      .axes = &axes, .width = width, .spanned_axes = line_axes, .even = false, .peels_lines = true};
}

struct AccessChoice {
  Access access;
  bool reversed;
};

/// The best way to load an operand: Aligned, Unaligned, Repeated or Scattered.
AccessChoice choose_access(const Layout& layout, const OperandLayout& operand,
                           const VectorSplit& split) noexcept;

/// Whether each vector of an operand can be stored with one access.
inline bool stores_whole_vectors(const Layout& layout, const OperandLayout& operand,
                                 const VectorSplit& split) noexcept {
  const AccessChoice choice = choose_access(layout, operand, split);
  return choice.access == Access::Aligned && !choice.reversed;
}

/// Sets the access of an operand that goes straight between global memory and registers.
void set_access(const Layout& layout, std::size_t operand, const VectorSplit& split,
                OperandVariant& variant) noexcept;

}  // namespace kgen::codegen
