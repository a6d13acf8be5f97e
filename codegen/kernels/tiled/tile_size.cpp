#include "codegen/kernels/tiled/tile_size.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace kgen::codegen {
namespace {

// Priorities that sort last: an axis that has stopped growing, and one that no line runs along.
constexpr std::int64_t kDoneGrowing = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kInNoLine = kDoneGrowing - 1;

}  // namespace

void TileSizer::add_line(TileAxis line_axis, int width, std::int64_t bytes) noexcept {
  steps_[line_axis] = std::max<std::int64_t>(steps_[line_axis], width);
  step_bytes_[line_axis] =
      step_bytes_[line_axis] == 0 ? bytes : std::min(step_bytes_[line_axis], bytes);
}

void TileSizer::add_halo(TileAxis line_axis, int alignment, std::int64_t whole_cells,
                         int unit) noexcept {
  const std::int64_t early = (alignment - 2) / whole_cells + 1;
  halo_[line_axis] = std::max<std::int64_t>(std::bit_ceil<std::uint64_t>(early), unit);
  steps_[line_axis] = std::max<std::int64_t>(steps_[line_axis], alignment);
  covered_[line_axis] += early;
}

std::int64_t TileSizer::max_steps_of(TileAxis axis) const noexcept {
  const std::int64_t covered = covered_[axis];
  if (is_large_) return (covered + steps_[axis] - 1) & -steps_[axis];
  return std::max<std::int64_t>(std::bit_ceil<std::uint64_t>(covered), tuning::kMinSmallTileExtent);
}

std::int64_t TileSizer::priority_of(TileAxis axis, std::int64_t max_steps) const noexcept {
  if (steps_[axis] >= max_steps) return kDoneGrowing;
  if (step_bytes_[axis] == 0) return kInNoLine;
  const bool goes_first = axis == favoured_ || 2 * steps_[axis] > max_steps;
  // Of two lines that are equally long, an input's grows first.
  return goes_first ? 0 : steps_[axis] * step_bytes_[axis] + (axis == kWriteAxis ? 1 : 0);
}

bool TileSizer::grow(std::int64_t max_cells) noexcept {
  PerTileAxis<std::int64_t> max_steps{};
  PerTileAxis<std::int64_t> priorities{};
  for (const TileAxis axis : {kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis}) {
    const bool is_fixed = is_whole_[axis] || covered_[axis] == 1;
    if (is_fixed) steps_[axis] = covered_[axis];
    max_steps[axis] = is_fixed ? covered_[axis] : max_steps_of(axis);
    priorities[axis] = priority_of(axis, max_steps[axis]);
  }
  if (cells() > max_cells) return false;

  const std::int64_t usual_cells = max_cells * tuning::kUsualTilePercent / 100;
  for (;;) {
    const auto axis = static_cast<TileAxis>(
        std::min_element(priorities.begin() + kWriteAxis, priorities.end()) - priorities.begin());
    if (priorities[axis] == kDoneGrowing) return true;
    const std::int64_t before = steps_[axis];
    steps_[axis] = std::min(2 * before, max_steps[axis]);
    if (cells() <= (priorities[axis] < tuning::kLongLineBytes ? max_cells : usual_cells)) {
      priorities[axis] = priority_of(axis, max_steps[axis]);
    } else {
      steps_[axis] = before;
      priorities[axis] = kDoneGrowing;
    }
  }
}

}  // namespace kgen::codegen
