// Cutting an iteration into runs, and how each operand can then be reached.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codegen/plan/layout.hpp"
#include "codegen/plan/variant.hpp"

namespace kgen::codegen {

/// The widest access that a GPU has.
inline constexpr int kAccessBytes = 16;

/// Memory moves in sectors of this size.
inline constexpr int kSectorBytes = 32;

/// A way to cut an iteration into runs of `lanes` consecutive positions.
struct VectorSplit {
  const AxisList* axes;  ///< All the axes, in the order of the iteration.
  int lanes;
  std::size_t span;       ///< How many of the first axes one run may move along.
  bool even;              ///< Those axes hold a whole number of runs.
  std::int64_t head = 0;  ///< Positions before the first run.
  bool peeled = false;    ///< Instead, each line's runs start where the first output is aligned.
};

/// Runs that start at the first position, and move along the fewest of the first `most_axes` axes.
VectorSplit split_evenly(const Layout& layout, const AxisList& axes, std::size_t most_axes,
                         int lanes) noexcept;

/// Runs that start wherever the first output is aligned, in lines of the first `line_axes` axes.
VectorSplit split_at_alignment(const AxisList& axes, std::size_t line_axes, int lanes) noexcept;

struct AccessChoice {
  Access access;
  bool reversed;
};

/// The best way to read a track: Aligned, Unaligned, Repeated or Scattered.
AccessChoice choose_access(const Layout& layout, const OperandLayout& track,
                           const VectorSplit& split) noexcept;

/// Whether a track can be written a run at a time.
inline bool stores_whole_vectors(const Layout& layout, const OperandLayout& track,
                                 const VectorSplit& split) noexcept {
  const AccessChoice how = choose_access(layout, track, split);
  return how.access == Access::Aligned && !how.reversed;
}

/// Sets the access of an operand that follows the first output's runs.
void set_access(const Layout& layout, std::size_t operand, const VectorSplit& split,
                OperandVariant& variant) noexcept;

}  // namespace kgen::codegen
