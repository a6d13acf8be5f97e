#include "codegen/kernels/tiled/tile_size.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace kgen::codegen {
namespace {

// Priorities that sort last: an axis that has stopped growing, and one that no line runs along.
constexpr std::int64_t kDoneGrowing = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kInNoLine = kDoneGrowing - 1;

/// Grows a tile from the smallest that holds whole vectors, by doubling its shortest line.
class TileSizer {
 public:
  TileSizer(const Layout& layout, const TileAxes& tile_axes, const TileSides& sides) noexcept
      : layout_(layout),
        tile_axes_(tile_axes),
        sides_(sides),
        line_axis_(sides.direct().side.line_axis()),
        is_large_(layout.is_large()),
        size_{.steps = {1, 1, 1, 1},
              .covered = tile_axes.extents,
              .halo = 0,
              .alignment = 1,
              .threads = 0} {
    add_line(sides.direct());
    for (const SideChoice& choice : sides.transposed()) {
      add_line(choice);
      cell_bytes_ += choice.operand->size;
      if (!choice.stores) narrowest_load_ = std::min(narrowest_load_, choice.split.width);
    }
    if (sides.direct().split.peels_lines) align_lines();
  }

  std::optional<TileSize> choose() noexcept {
    if (!grow()) return std::nullopt;
    size_.threads = threads();
    return size_;
  }

 private:
  void add_line(const SideChoice& choice) noexcept {
    const TileAxis axis = choice.side.line_axis();
    size_.steps[axis] = std::max<std::int64_t>(size_.steps[axis], choice.split.width);
    const std::int64_t bytes = choice.whole_cells * choice.operand->size;
    step_bytes_[axis] = step_bytes_[axis] == 0 ? bytes : std::min(step_bytes_[axis], bytes);

    // Three orders leave no room to make some lines longer than others.
    if (is_large_ && choice.stores && tile_axes_.has_transposed_output &&
        !tile_axes_.has_three_orders() && !choice.has_lines_aligned_to(kSectorBytes)) {
      const bool is_half = choice.has_lines_aligned_to(kAccessBytes);
      shares_sectors_ = true;
      has_odd_lines_ |= !is_half;
      const unsigned weight = is_half ? tuning::kHalfSectorWeight : tuning::kPartialSectorWeight;
      weight_shifts_[axis] = std::max(weight_shifts_[axis], std::countr_zero(weight));
    }
  }

  /// For a direct side whose lines start anywhere. A halo lets them start a little early.
  void align_lines() noexcept {
    const SideChoice& direct = sides_.direct();
    size_.alignment =
        sides_.shifts_to_sectors() ? direct.operand->elements_in(kSectorBytes) : direct.split.width;
    if (!sides_.allows_halo()) return;

    // A line starts at most `alignment - 1` cells early. This is that in steps, rounded up.
    const std::int64_t early = (size_.alignment - 2) / direct.whole_cells + 1;
    size_.halo = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(early));
    // A side with lines along the same axis must still find its vectors aligned.
    for (const SideChoice& choice : sides_.transposed()) {
      if (choice.side.line_axis() == line_axis_)
        size_.halo = std::max<std::int64_t>(size_.halo, choice.split.width);
    }
    size_.steps[line_axis_] = std::max<std::int64_t>(size_.steps[line_axis_], size_.alignment);
    size_.covered[line_axis_] += early;
    halos_[line_axis_] = static_cast<int>(size_.halo);
  }

  /// With the halo.
  std::int64_t cells() const noexcept {
    const auto extent = [&](TileAxis axis) { return size_.steps[axis] + halos_[axis]; };
    return extent(kInnerAxis) * extent(kDirectAxis) * extent(kTransposedAxis) * extent(kOuterAxis);
  }

  std::int64_t max_cells() const noexcept {
    const std::int64_t room = std::min<std::int64_t>(
        tuning::kTileSharedBytes / cell_bytes_,
        tuning::kMaxVectorsPerThread * tuning::kTileThreads * narrowest_load_);
    if (has_odd_lines_) return room;
    int traffic_bytes = 0;
    for (const OperandLayout& operand : layout_.operands)
      traffic_bytes += operand.strides[0] != 0 ? operand.size : 0;
    return std::min<std::int64_t>(
        room, std::max(tuning::kTileTrafficBytes / traffic_bytes, tuning::kMinTileCells));
  }

  /// The least extent that needs only one tile along an axis. A small call's tile has only powers
  /// of two, and so needs fewer kernels.
  std::int64_t max_steps_of(TileAxis axis) const noexcept {
    const std::int64_t covered = size_.covered[axis];
    if (is_large_) return (covered + size_.steps[axis] - 1) & -size_.steps[axis];
    return std::max<std::int64_t>(std::bit_ceil<std::uint64_t>(covered),
                                  tuning::kMinSmallTileExtent);
  }

  /// The axis with the lowest value grows next. The value is normally its line's length in bytes.
  std::int64_t priority_of(TileAxis axis) const noexcept {
    const std::int64_t steps = size_.steps[axis];
    if (steps >= max_steps_[axis]) return kDoneGrowing;
    if (step_bytes_[axis] == 0) return kInNoLine;
    // Of two lines that are equally long, a transposed operand's grows first.
    const std::int64_t bytes =
        (steps * step_bytes_[axis] >> weight_shifts_[axis]) + (axis == kDirectAxis ? 1 : 0);
    if (steps <= ends_soon_past_[axis]) return bytes;
    const int very_short = tile_axes_.has_transposed_output ? tuning::kVeryShortOutputLineBytes
                                                            : tuning::kVeryShortLineBytes;
    return std::min<std::int64_t>(bytes, very_short - 1);
  }

  bool grow() noexcept {
    PerTileAxis<std::int64_t>& steps = size_.steps;
    PerTileAxis<std::int64_t> priorities{kDoneGrowing, kDoneGrowing, kDoneGrowing, kDoneGrowing};
    for (const TileAxis axis : {kInnerAxis, kDirectAxis, kTransposedAxis, kOuterAxis}) {
      if (sides_.is_whole(axis) || size_.covered[axis] == 1) {
        steps[axis] = size_.covered[axis];
        continue;
      }
      max_steps_[axis] = max_steps_of(axis);
      const bool must_cover = axis == line_axis_ && is_large_ && sides_.line_fits_one_tile();
      ends_soon_past_[axis] = must_cover ? 0 : max_steps_[axis] / 2;
      priorities[axis] = priority_of(axis);
    }
    const std::int64_t most = max_cells();
    if (cells() > most) return false;

    const std::int64_t usual = most * tuning::kUsualTilePercent / 100;
    for (;;) {
      TileAxis axis =
          priorities[kTransposedAxis] < priorities[kDirectAxis] ? kTransposedAxis : kDirectAxis;
      if (priorities[kOuterAxis] < priorities[axis]) axis = kOuterAxis;
      if (priorities[axis] == kDoneGrowing) return true;
      const std::int64_t before = steps[axis];
      steps[axis] = std::min(2 * before, max_steps_[axis]);
      if (cells() <= (priorities[axis] < tuning::kLongLineBytes ? most : usual)) {
        priorities[axis] = priority_of(axis);
      } else {
        steps[axis] = before;
        priorities[axis] = kDoneGrowing;
      }
    }
  }

  int threads() const noexcept {
    const VectorSplit& direct = sides_.direct().split;
    int threads = shares_sectors_ ? tuning::kSharedSectorThreads : tuning::kTileThreads;
    if (!tile_axes_.has_transposed_output && direct.spanned_axes > 1 && !direct.peels_lines &&
        cells() * cell_bytes_ <= tuning::kSmallTileBytes &&
        cells() <= tuning::kMaxVectorsPerThread * threads / 2 * narrowest_load_) {
      threads /= 2;
    }
    const int width = std::min(direct.width, narrowest_load_);
    while (threads > tuning::kMinTileThreads && cells() < 2 * threads * width) threads /= 2;
    // A halo of a sector has this many steps only if each is one byte.
    const bool has_byte_halo = size_.halo == kSectorBytes;
    return has_byte_halo && threads == tuning::kTileThreads ? tuning::kByteHaloThreads : threads;
  }

  const Layout& layout_;
  const TileAxes& tile_axes_;
  const TileSides& sides_;
  TileAxis line_axis_;  // The direct side's.
  bool is_large_;
  TileSize size_;
  PerTileAxis<std::int64_t> step_bytes_{};  // The least that a step adds to a line along each axis.
  PerTileAxis<int>
      weight_shifts_{};  // Its lines should be two to this power times as long as others.
  PerTileAxis<std::int64_t> max_steps_;
  PerTileAxis<std::int64_t> ends_soon_past_;  // With more steps, one tile will soon cover the axis.
  PerTileAxis<int> halos_{};
  bool shares_sectors_ = false;        // Neighbouring blocks each write a part of a sector.
  bool has_odd_lines_ = false;         // And those parts are not halves.
  int cell_bytes_ = 0;                 // In shared memory.
  int narrowest_load_ = kAccessBytes;  // The least width of a transposed input's vectors.
};

}  // namespace

std::optional<TileSize> size_tile(const Layout& layout, const TileAxes& tile_axes,
                                  const TileSides& sides) noexcept {
  return TileSizer(layout, tile_axes, sides).choose();
}

}  // namespace kgen::codegen
