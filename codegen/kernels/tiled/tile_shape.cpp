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
  TileChooser(const Layout& layout, const TileAxes& tile_axes, TileShape& shape) noexcept
      : layout_(layout),
        tile_axes_(tile_axes),
        shape_(shape),
        readers_(shape.readers.data(), tile_axes.staged.size()),
        is_large_(layout.count >= tuning::kLargeCall) {}

  bool choose() noexcept {
    order_side(shape_.writer, layout_.lead_operand(), kWriteAxis);
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      order_side(readers_[i], layout_.operands[tile_axes_.staged[i].operand],
                 tile_axes_.staged[i].fastest);
    }
    keep_whole_if_short(shape_.writer, writer_lanes());
    for (SideChoice& reader : readers_) {
      if (!reads_better_alone(reader)) keep_whole_if_short(reader, lanes_of(*reader.track));
    }

    vectorize_side(shape_.writer, writer_lanes());
    for (SideChoice& reader : readers_) vectorize_side(reader, lanes_of(*reader.track));
    return size_tile();
  }

 private:
  static int lanes_of(const OperandLayout& track) noexcept {
    return kAccessBytes >> std::countr_zero<unsigned>(track.size);
  }

  bool is_staged(const OperandLayout& track) const noexcept {
    return std::any_of(readers_.begin(), readers_.end(),
                       [&](const SideChoice& reader) { return reader.track == &track; });
  }

  int writer_lanes() const noexcept {
    int lanes = kAccessBytes;
    for (const OperandLayout& track : layout_.operands) {
      if (track.size != 0 && track.strides[0] != 0 && !is_staged(track)) {
        lanes = std::min(lanes, lanes_of(track));
      }
    }
    return lanes;
  }

  /// After its fastest group, a side takes the one that is nearer in its memory.
  void order_side(SideChoice& choice, const OperandLayout& track, TileAxis fastest) const noexcept {
    const auto distance = [&](TileAxis group) {
      const AxisList& axes = tile_axes_.axes[group];
      // Zero wraps round: a broadcast is as far as no axis at all.
      return static_cast<std::uint64_t>(axes.empty() ? 0 : std::abs(track.strides[axes[0]])) - 1;
    };
    PerTileAxis<TileAxis> order{kInnerAxis, fastest, fastest == kWriteAxis ? kReadAxis : kWriteAxis,
                                fastest == kOuterAxis ? kReadAxis : kOuterAxis};
    if (distance(order[3]) < distance(order[2])) std::swap(order[2], order[3]);

    choice.track = &track;
    choice.side = {order};
    for (const TileAxis group : order) {
      for (const std::uint8_t axis : tile_axes_.axes[group]) choice.axes.push_back(axis);
    }
  }

  /// A short group that is no whole number of runs would leave lanes empty. If memory goes on into
  /// the next group, runs can too, provided that the tile's extent is exactly the group's.
  void keep_whole_if_short(const SideChoice& choice, int lanes) noexcept {
    const TileAxis group = choice.side.order[1];
    const AxisList& next = tile_axes_.axes[choice.side.order[2]];
    const std::int64_t extent = tile_axes_.extents[group];
    const std::int64_t cells = tile_axes_.extents[kInnerAxis] * extent;
    const std::int64_t longest = is_large_ ? tuning::kWholeExtentIfLarge : tuning::kWholeExtent;
    // One group at least must be left to hold the runs' remainders.
    if (is_whole_[group] || cells > longest || cells % lanes == 0 || next.empty() ||
        whole_groups_ + 1 == (tile_axes_.axes[kOuterAxis].empty() ? 2 : 3) ||
        whole_cells_ * extent > 2 * tuning::kWholeExtentIfLarge ||
        !layout_.continues(*choice.track, tile_axes_.axes[group].back(), next[0])) {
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
    const AxisList& next = tile_axes_.axes[reader.side.order[2]];
    std::int64_t cells = tile_axes_.extents[kInnerAxis] * tile_axes_.extents[reader.side.order[1]];
    if (cells < lanes) return false;
    for (std::size_t i = 1; i < next.size(); ++i) {
      cells *= layout_.extents[next[i - 1]];
      if (cells % lanes == 0) break;
      if (!layout_.continues(*reader.track, next[i - 1], next[i])) return true;
    }
    return false;
  }

  /// Finds the side's lines, and the widest runs that can move as a piece.
  void vectorize_side(SideChoice& choice, int widest) const noexcept {
    TileSide& side = choice.side;
    choice.period = 1;
    choice.line_axes = 0;
    for (; is_whole_[side.along()]; ++side.whole) {
      choice.period *= tile_axes_.extents[side.along()];
      choice.line_axes += tile_axes_.axes[side.along()].size();
    }
    choice.line_axes += tile_axes_.axes[side.along()].size();

    const std::int64_t line = choice.period * tile_axes_.extents[side.along()];
    while (widest >= 2 * line) widest /= 2;
    if (&choice != &shape_.writer || !splits_sectors() || !try_peeled(choice, widest)) {
      for (int lanes = widest; !try_width(choice, lanes);) lanes /= 2;
    }
    side.lanes = static_cast<std::uint8_t>(choice.split.lanes);
    side.partial = !choice.split.even;
  }

  /// Aligned runs of half the length still beat ones that start anywhere.
  bool try_width(SideChoice& choice, int lanes) const noexcept {
    const bool writes = &choice == &shape_.writer;
    const OperandLayout& track = *choice.track;
    for (int aligned = lanes; aligned >= std::max(lanes / 2, 1); aligned /= 2) {
      choice.split = split_evenly(layout_, choice.axes, choice.line_axes, aligned);
      const AccessChoice how = choose_access(layout_, track, choice.split);
      if (how.access == Access::Aligned && !(writes && how.reversed)) return true;
      if (aligned * track.size < kAccessBytes) break;
    }
    if (writes) return try_peeled(choice, lanes);
    choice.split = split_evenly(layout_, choice.axes, choice.line_axes, lanes);
    return lanes * track.size >= 4 &&
           choose_access(layout_, track, choice.split).access == Access::Unaligned;
  }

  bool try_peeled(SideChoice& choice, int lanes) const noexcept {
    choice.split = split_at_alignment(choice.axes, choice.line_axes, lanes);
    return lanes > 1 && stores_whole_vectors(layout_, *choice.track, choice.split);
  }

  bool line_fits_one_tile() const noexcept {
    const SideChoice& writer = shape_.writer;
    const std::int64_t line = writer.period * tile_axes_.extents[writer.side.along()];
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
    for (const SideChoice& reader : readers_) lanes = std::min(lanes, reader.split.lanes);
    return lanes;
  }

  std::int64_t most_cells() const noexcept {
    int moved = 0;
    for (const OperandLayout& track : layout_.operands)
      moved += track.strides[0] != 0 ? track.size : 0;
    // However many operands there are, a tile should still have a run for each thread.
    return std::min<std::int64_t>({std::max(tuning::kTileTrafficBytes / moved, 1024),
                                   tuning::kTileSharedBytes / staged_bytes(),
                                   kMostRunsAThread * tuning::kTileThreads * fewest_read_lanes()});
  }

  bool size_tile() noexcept {
    const SideChoice& writer = shape_.writer;
    TileVariant& tile = shape_.tile;
    TileSizer sizer(tile_axes_.extents, is_large_);
    for (const TileAxis group : {kWriteAxis, kReadAxis, kOuterAxis}) {
      if (is_whole_[group]) sizer.keep_whole(group);
    }
    const auto add_line = [&](const SideChoice& choice) {
      sizer.add_line(choice.side.along(), choice.split.lanes, choice.period * choice.track->size);
    };
    add_line(writer);
    const TileAxis along = writer.side.along();
    int halo_unit = 1;  // A reader along the same group must still find its runs aligned.
    for (const SideChoice& reader : readers_) {
      add_line(reader);
      if (reader.side.along() == along) halo_unit = std::max(halo_unit, reader.split.lanes);
    }
    if (is_large_ && line_fits_one_tile()) sizer.favour(along);
    if (writer.split.peeled) {
      const int alignment =
          splits_sectors() ? kSectorBytes / writer.track->size : writer.split.lanes;
      sizer.add_halo(along, alignment, writer.period, halo_unit);
      tile.alignment = static_cast<std::uint16_t>(alignment);
    }
    if (!sizer.grow(most_cells())) return false;

    shape_.reach = sizer.reach();
    for (const TileAxis group : {kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis}) {
      tile.steps[group] = static_cast<std::uint16_t>(sizer.steps(group));
      tile.ranks[group] = static_cast<std::uint8_t>(tile_axes_.axes[group].size());
    }
    tile.writer = writer.side;
    tile.halo = static_cast<std::uint8_t>(sizer.halo(along));
    tile.threads = static_cast<std::uint16_t>(threads_for(sizer.cells()));
    return true;
  }

  int threads_for(std::int64_t cells) const noexcept {
    const VectorSplit& written = shape_.writer.split;
    const int read_lanes = fewest_read_lanes();
    int threads = tuning::kTileThreads;
    if (written.span > 1 && !written.peeled && cells * staged_bytes() <= tuning::kSmallTileBytes &&
        cells <= kMostRunsAThread * threads / 2 * read_lanes) {
      threads /= 2;
    }
    const int lanes = std::min(written.lanes, read_lanes);
    while (threads > kFewestThreads && cells < 2 * threads * lanes) threads /= 2;
    return threads;
  }

  const Layout& layout_;
  const TileAxes& tile_axes_;
  TileShape& shape_;
  std::span<SideChoice> readers_;
  bool is_large_;
  PerTileAxis<bool> is_whole_{true, false, false, false};
  int whole_groups_ = 0;  // Apart from R.
  std::int64_t whole_cells_ = tile_axes_.extents[kInnerAxis];
};

}  // namespace

bool choose_tile(const Layout& layout, const TileAxes& tile_axes, TileShape& shape) noexcept {
  return TileChooser(layout, tile_axes, shape).choose();
}

}  // namespace kgen::codegen
