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
struct Cut {
  const AxisList* axes;  ///< All the axes, in the order of the iteration.
  int lanes;
  std::size_t span;       ///< How many of the first axes one run may move along.
  bool even;              ///< Those axes hold a whole number of runs.
  std::int64_t head = 0;  ///< Positions before the first run.
  bool phased = false;    ///< Instead, each line's runs start where the first output is aligned.
};

/// Runs that start at the first position, and move along the fewest of the first `most_axes` axes.
Cut cut_evenly(const Layout& layout, const AxisList& axes, std::size_t most_axes,
               int lanes) noexcept;

/// Runs that start wherever the first output is aligned, in lines of the first `line_axes` axes.
Cut cut_phased(const AxisList& axes, std::size_t line_axes, int lanes) noexcept;

struct Reaching {
  Access access;
  bool reversed;
};

/// The best way to read a track: Aligned, Unaligned, Repeated or Scattered.
Reaching reach_by(const Layout& layout, const Track& track, const Cut& cut) noexcept;

/// Whether a track can be written a run at a time.
inline bool writes_whole_runs(const Layout& layout, const Track& track, const Cut& cut) noexcept {
  const Reaching how = reach_by(layout, track, cut);
  return how.access == Access::Aligned && !how.reversed;
}

/// Sets the access of an operand that follows the first output's runs.
void follow_cut(const Layout& layout, std::size_t operand, const Cut& cut,
                OperandVariant& variant) noexcept;

}  // namespace kgen::codegen
