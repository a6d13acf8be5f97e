#include "codegen/kernels/tiled/tile_shape.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "codegen/kernels/tiled/tile_size.hpp"
#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

/// A thread holds a staged input's runs in registers until they have all arrived.
constexpr std::int64_t kMostRunsAThread = 9;
constexpr int kFewestThreads = 64;

class TileChooser {
 public:
  TileChooser(const Layout& layout, const Groups& groups, TileShape& shape) noexcept
      : layout_(layout),
        groups_(groups),
        shape_(shape),
        readers_(shape.readers.data(), groups.staged.size()),
        is_large_(layout.count >= tuning::kLargeCall) {}

  bool choose() noexcept {
    order_side(shape_.writer, layout_.lead_track(), kX);
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      order_side(readers_[i], layout_.tracks[groups_.staged[i].operand], groups_.staged[i].fastest);
    }
    keep_whole_if_short(shape_.writer, writer_lanes());
    for (SideChoice& reader : readers_) {
      if (!reads_better_alone(reader)) keep_whole_if_short(reader, lanes_of(*reader.track));
    }

    cut_side(shape_.writer, writer_lanes());
    for (SideChoice& reader : readers_) cut_side(reader, lanes_of(*reader.track));
    return size_tile();
  }

 private:
  static int lanes_of(const Track& track) noexcept {
    return kAccessBytes >> std::countr_zero<unsigned>(track.size);
  }

  bool is_staged(const Track& track) const noexcept {
    return std::any_of(readers_.begin(), readers_.end(),
                       [&](const SideChoice& reader) { return reader.track == &track; });
  }

  int writer_lanes() const noexcept {
    int lanes = kAccessBytes;
    for (const Track& track : layout_.tracks) {
      if (track.size != 0 && track.strides[0] != 0 && !is_staged(track)) {
        lanes = std::min(lanes, lanes_of(track));
      }
    }
    return lanes;
  }

  /// After its fastest group, a side takes the one that is nearer in its memory.
  void order_side(SideChoice& choice, const Track& track, Group fastest) const noexcept {
    const auto distance = [&](Group group) {
      const AxisList& axes = groups_.axes[group];
      // Zero wraps round: a broadcast is as far as no axis at all.
      return static_cast<std::uint64_t>(axes.empty() ? 0 : std::abs(track.strides[axes[0]])) - 1;
    };
    PerGroup<Group> order{kR, fastest, fastest == kX ? kY : kX, fastest == kZ ? kY : kZ};
    if (distance(order[3]) < distance(order[2])) std::swap(order[2], order[3]);

    choice.track = &track;
    choice.side = {order};
    for (const Group group : order) {
      for (const std::uint8_t axis : groups_.axes[group]) choice.axes.push_back(axis);
    }
  }

  /// A short group that is no whole number of runs would leave lanes empty. If memory goes on into
  /// the next group, runs can too, provided that the tile's extent is exactly the group's.
  void keep_whole_if_short(const SideChoice& choice, int lanes) noexcept {
    const Group group = choice.side.order[1];
    const AxisList& next = groups_.axes[choice.side.order[2]];
    const std::int64_t extent = groups_.extents[group];
    const std::int64_t cells = groups_.extents[kR] * extent;
    const std::int64_t longest = is_large_ ? tuning::kWholeExtentIfLarge : tuning::kWholeExtent;
    // One group at least must be left to hold the runs' remainders.
    if (is_whole_[group] || cells > longest || cells % lanes == 0 || next.empty() ||
        whole_groups_ + 1 == (groups_.axes[kZ].empty() ? 2 : 3) ||
        whole_cells_ * extent > 2 * tuning::kWholeExtentIfLarge ||
        !layout_.continues(*choice.track, groups_.axes[group].back(), next[0])) {
      return;
    }
    is_whole_[group] = true;
    whole_cells_ *= extent;
    ++whole_groups_;
  }

  /// Whether a reader's fastest group holds a run, while runs that went on past it would meet a
  /// jump.
  bool reads_better_alone(const SideChoice& reader) const noexcept {
    const int lanes = lanes_of(*reader.track);
    const AxisList& next = groups_.axes[reader.side.order[2]];
    std::int64_t cells = groups_.extents[kR] * groups_.extents[reader.side.order[1]];
    if (cells < lanes) return false;
    for (std::size_t i = 1; i < next.size(); ++i) {
      cells *= layout_.extents[next[i - 1]];
      if (cells % lanes == 0) break;
      if (!layout_.continues(*reader.track, next[i - 1], next[i])) return true;
    }
    return false;
  }

  /// Finds the side's lines, and the widest runs that can move as a piece.
  void cut_side(SideChoice& choice, int widest) const noexcept {
    TileSide& side = choice.side;
    choice.period = 1;
    choice.line_axes = 0;
    for (; is_whole_[side.along()]; ++side.whole) {
      choice.period *= groups_.extents[side.along()];
      choice.line_axes += groups_.axes[side.along()].size();
    }
    choice.line_axes += groups_.axes[side.along()].size();

    const std::int64_t line = choice.period * groups_.extents[side.along()];
    while (widest >= 2 * line) widest /= 2;
    if (&choice != &shape_.writer || !splits_sectors() || !try_phased(choice, widest)) {
      for (int lanes = widest; !try_cut(choice, lanes);) lanes /= 2;
    }
    side.lanes = static_cast<std::uint8_t>(choice.cut.lanes);
    side.partial = !choice.cut.even;
  }

  /// Aligned runs of half the length still beat ones that start anywhere.
  bool try_cut(SideChoice& choice, int lanes) const noexcept {
    const bool writes = &choice == &shape_.writer;
    const Track& track = *choice.track;
    for (int aligned = lanes; aligned >= std::max(lanes / 2, 1); aligned /= 2) {
      choice.cut = cut_evenly(layout_, choice.axes, choice.line_axes, aligned);
      const Reaching how = reach_by(layout_, track, choice.cut);
      if (how.access == Access::Aligned && !(writes && how.reversed)) return true;
      if (aligned * track.size < kAccessBytes) break;
    }
    if (writes) return try_phased(choice, lanes);
    choice.cut = cut_evenly(layout_, choice.axes, choice.line_axes, lanes);
    return lanes * track.size >= 4 &&
           reach_by(layout_, track, choice.cut).access == Access::Unaligned;
  }

  bool try_phased(SideChoice& choice, int lanes) const noexcept {
    choice.cut = cut_phased(choice.axes, choice.line_axes, lanes);
    return lanes > 1 && writes_whole_runs(layout_, *choice.track, choice.cut);
  }

  bool line_fits_one_tile() const noexcept {
    const SideChoice& writer = shape_.writer;
    const std::int64_t line = writer.period * groups_.extents[writer.side.along()];
    return line <= tuning::kOneTileBytes / writer.track->size;
  }

  /// Whether two tiles would write parts of one sector, which memory does slowly.
  bool splits_sectors() const noexcept {
    const SideChoice& writer = shape_.writer;
    const std::int64_t bits = writer.track->address | writer.strides_between_lines();
    return is_large_ && !line_fits_one_tile() &&
           (bits & (kSectorBytes / writer.track->size - 1)) != 0;
  }

  /// What shared memory holds for one cell.
  int staged_bytes() const noexcept {
    int bytes = 0;
    for (const SideChoice& reader : readers_) bytes += reader.track->size;
    return bytes;
  }

  int fewest_read_lanes() const noexcept {
    int lanes = kAccessBytes;
    for (const SideChoice& reader : readers_) lanes = std::min(lanes, reader.cut.lanes);
    return lanes;
  }

  std::int64_t most_cells() const noexcept {
    int moved = 0;
    for (const Track& track : layout_.tracks) moved += track.strides[0] != 0 ? track.size : 0;
    // However many operands there are, a tile should still have a run for each thread.
    return std::min<std::int64_t>({std::max(tuning::kTileTrafficBytes / moved, 1024),
                                   tuning::kTileSharedBytes / staged_bytes(),
                                   kMostRunsAThread * tuning::kTileThreads * fewest_read_lanes()});
  }

  bool size_tile() noexcept {
    const SideChoice& writer = shape_.writer;
    TileVariant& tile = shape_.tile;
    TileSizer sizer(groups_.extents, is_large_);
    for (const Group group : {kX, kY, kZ}) {
      if (is_whole_[group]) sizer.keep_whole(group);
    }
    const auto add_line = [&](const SideChoice& choice) {
      sizer.add_line(choice.side.along(), choice.cut.lanes, choice.period * choice.track->size);
    };
    add_line(writer);
    const Group along = writer.side.along();
    int halo_unit = 1;  // A reader along the same group must still find its runs aligned.
    for (const SideChoice& reader : readers_) {
      add_line(reader);
      if (reader.side.along() == along) halo_unit = std::max(halo_unit, reader.cut.lanes);
    }
    if (is_large_ && line_fits_one_tile()) sizer.favour(along);
    if (writer.cut.phased) {
      const int alignment = splits_sectors() ? kSectorBytes / writer.track->size : writer.cut.lanes;
      sizer.add_halo(along, alignment, writer.period, halo_unit);
      tile.alignment = static_cast<std::uint16_t>(alignment);
    }
    if (!sizer.grow(most_cells())) return false;

    shape_.reach = sizer.reach();
    for (const Group group : {kR, kX, kY, kZ}) {
      tile.steps[group] = static_cast<std::uint16_t>(sizer.steps(group));
      tile.ranks[group] = static_cast<std::uint8_t>(groups_.axes[group].size());
    }
    tile.writer = writer.side;
    tile.halo = static_cast<std::uint8_t>(sizer.halo(along));
    tile.threads = static_cast<std::uint16_t>(threads_for(sizer.cells()));
    return true;
  }

  int threads_for(std::int64_t cells) const noexcept {
    const Cut& written = shape_.writer.cut;
    const int read_lanes = fewest_read_lanes();
    int threads = tuning::kTileThreads;
    if (written.span > 1 && !written.phased && cells * staged_bytes() <= tuning::kSmallTileBytes &&
        cells <= kMostRunsAThread * threads / 2 * read_lanes) {
      threads /= 2;
    }
    const int lanes = std::min(written.lanes, read_lanes);
    while (threads > kFewestThreads && cells < 2 * threads * lanes) threads /= 2;
    return threads;
  }

  const Layout& layout_;
  const Groups& groups_;
  TileShape& shape_;
  std::span<SideChoice> readers_;
  bool is_large_;
  PerGroup<bool> is_whole_{true, false, false, false};
  int whole_groups_ = 0;  // Apart from R.
  std::int64_t whole_cells_ = groups_.extents[kR];
};

}  // namespace

bool choose_tile(const Layout& layout, const Groups& groups, TileShape& shape) noexcept {
  return TileChooser(layout, groups, shape).choose();
}

}  // namespace kgen::codegen
