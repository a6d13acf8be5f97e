#include "codegen/kernels/tiled/tile_size.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

constexpr std::int64_t kGrown = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kInNoLine = kGrown - 1;
constexpr std::int64_t kLeastSmallCover = 16;

}  // namespace

void TileSizer::add_line(TileAxis along, int lanes, std::int64_t bytes) noexcept {
  steps_[along] = std::max<std::int64_t>(steps_[along], lanes);
  step_bytes_[along] = step_bytes_[along] == 0 ? bytes : std::min(step_bytes_[along], bytes);
}

void TileSizer::add_halo(TileAxis along, int alignment, std::int64_t period, int unit) noexcept {
  const std::int64_t early = (alignment - 2) / period + 1;
  halo_[along] = std::max<std::int64_t>(std::bit_ceil<std::uint64_t>(early), unit);
  steps_[along] = std::max<std::int64_t>(steps_[along], alignment);
  reach_[along] += early;
}

std::int64_t TileSizer::cover_of(TileAxis group) const noexcept {
  const std::int64_t reach = reach_[group];
  if (is_large_) return (reach + steps_[group] - 1) & -steps_[group];
  return std::max<std::int64_t>(std::bit_ceil<std::uint64_t>(reach), kLeastSmallCover);
}

std::int64_t TileSizer::rank_of(TileAxis group, std::int64_t cover) const noexcept {
  if (steps_[group] >= cover) return kGrown;
  if (step_bytes_[group] == 0) return kInNoLine;
  const bool goes_first = group == favoured_ || 2 * steps_[group] > cover;
  // Of two lines that are equally long, an input's grows first.
  return goes_first ? 0 : steps_[group] * step_bytes_[group] + (group == kWriteAxis ? 1 : 0);
}

bool TileSizer::grow(std::int64_t most_cells) noexcept {
  PerTileAxis<std::int64_t> cover{};
  PerTileAxis<std::int64_t> ranks{};
  for (const TileAxis group : {kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis}) {
    const bool is_fixed = is_whole_[group] || reach_[group] == 1;
    if (is_fixed) steps_[group] = reach_[group];
    cover[group] = is_fixed ? reach_[group] : cover_of(group);
    ranks[group] = rank_of(group, cover[group]);
  }
  if (cells() > most_cells) return false;

  const std::int64_t usual_cells = most_cells * tuning::kUsualTilePercent / 100;
  for (;;) {
    const auto group = static_cast<TileAxis>(
        std::min_element(ranks.begin() + kWriteAxis, ranks.end()) - ranks.begin());
    if (ranks[group] == kGrown) return true;
    const std::int64_t before = steps_[group];
    steps_[group] = std::min(2 * before, cover[group]);
    if (cells() <= (ranks[group] < tuning::kLongLineBytes ? most_cells : usual_cells)) {
      ranks[group] = rank_of(group, cover[group]);
    } else {
      steps_[group] = before;
      ranks[group] = kGrown;
    }
  }
}

}  // namespace kgen::codegen
