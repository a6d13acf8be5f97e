#include "codegen/kernels/tiled/tile_choice.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "codegen/kernels/tiled/tile_size.hpp"

namespace kgen::codegen {
namespace {

class TileChooser {
 public:
  TileChooser(const Layout& layout, const TileAxes& tile_axes, TileChoice& chosen) noexcept
      : layout_(layout),
        tile_axes_(tile_axes),
        chosen_(chosen),
        readers_(chosen.readers.data(), tile_axes.transposed.size()),
        is_large_(layout.count >= tuning::kLargeCall) {}

  bool choose() noexcept {
    order_side(chosen_.writer, layout_.primary(), kWriteAxis);
    for (std::size_t i = 0; i < readers_.size(); ++i) {
      order_side(readers_[i], layout_.operands[tile_axes_.transposed[i].operand],
                 tile_axes_.transposed[i].fastest);
    }
    keep_whole_if_short(chosen_.writer, writer_width());
    for (SideChoice& reader : readers_) {
      if (!crossing_would_scatter(reader))
        keep_whole_if_short(reader, widest_vector_of(*reader.operand));
    }

    vectorize_side(chosen_.writer, writer_width());
    for (SideChoice& reader : readers_) vectorize_side(reader, widest_vector_of(*reader.operand));
    return size_tile();
  }

 private:
  static int widest_vector_of(const OperandLayout& operand) noexcept {
    return kAccessBytes >> std::countr_zero<unsigned>(operand.size);
  }

  bool is_transposed(const OperandLayout& operand) const noexcept {
    return std::any_of(readers_.begin(), readers_.end(),
                       [&](const SideChoice& reader) { return reader.operand == &operand; });
  }

  int writer_width() const noexcept {
    int width = kAccessBytes;
    for (const OperandLayout& operand : layout_.operands) {
      if (operand.size != 0 && operand.strides[0] != 0 && !is_transposed(operand)) {
        width = std::min(width, widest_vector_of(operand));
      }
    }
    return width;
  }

  /// Orders a side's axes: the inner one, its fastest, then the other two by its own strides.
  void order_side(SideChoice& choice, const OperandLayout& operand,
                  TileAxis fastest) const noexcept {
    const auto distance = [&](TileAxis axis) {
      const AxisList& axes = tile_axes_.parts[axis];
      // A stride of 0 wraps round to the greatest distance, so a broadcast axis comes last.
      return static_cast<std::uint64_t>(axes.empty() ? 0 : std::abs(operand.strides[axes[0]])) - 1;
    };
    PerTileAxis<TileAxis> order{kInnerAxis, fastest, fastest == kWriteAxis ? kReadAxis : kWriteAxis,
                                fastest == kOuterAxis ? kReadAxis : kOuterAxis};
    if (distance(order[3]) < distance(order[2])) std::swap(order[2], order[3]);

    choice.operand = &operand;
    choice.side = {order};
    for (const TileAxis axis : order) {
      for (const std::uint8_t part : tile_axes_.parts[axis]) choice.axes.push_back(part);
    }
  }

  /// A short axis whose extent is not a multiple of the width would leave vectors partly empty. If
  /// one tile covers it exactly, and memory is contiguous into the next axis, vectors can cross.
  void keep_whole_if_short(const SideChoice& choice, int width) noexcept {
    const TileAxis axis = choice.side.order[1];
    const AxisList& next = tile_axes_.parts[choice.side.order[2]];
    const std::int64_t extent = tile_axes_.extents[axis];
    const std::int64_t cells = tile_axes_.extents[kInnerAxis] * extent;
    const std::int64_t longest = is_large_ ? tuning::kWholeExtentIfLarge : tuning::kWholeExtent;
    // At least one axis must not be whole, since lines need one to run along.
    if (is_whole_[axis] || cells > longest || cells % width == 0 || next.empty() ||
        whole_axes_ + 1 == (tile_axes_.parts[kOuterAxis].empty() ? 2 : 3) ||
        whole_cells_ * extent > tuning::kMaxWholeCells ||
        !layout_.continues(*choice.operand, tile_axes_.parts[axis].back(), next[0])) {
      return;
    }
    is_whole_[axis] = true;
    whole_cells_ *= extent;
    ++whole_axes_;
  }

  /// Whether vectors that crossed the end of a reader's fastest axis would not be contiguous. If
  /// that axis is shorter than one vector, crossing is still the better choice.
  bool crossing_would_scatter(const SideChoice& reader) const noexcept {
    const int width = widest_vector_of(*reader.operand);
    const AxisList& next = tile_axes_.parts[reader.side.order[2]];
    std::int64_t cells = tile_axes_.extents[kInnerAxis] * tile_axes_.extents[reader.side.order[1]];
    if (cells < width) return false;
    for (std::size_t i = 1; i < next.size(); ++i) {
      cells *= layout_.extents[next[i - 1]];
      if (cells % width == 0) break;
      if (!layout_.continues(*reader.operand, next[i - 1], next[i])) return true;
    }
    return false;
  }

  /// Finds the side's lines, and the widest vectors that are contiguous in them.
  void vectorize_side(SideChoice& choice, int widest) const noexcept {
    TileSide& side = choice.side;
    choice.whole_cells = 1;
    choice.line_axes = 0;
    for (; is_whole_[side.line_axis()]; ++side.whole) {
      choice.whole_cells *= tile_axes_.extents[side.line_axis()];
      choice.line_axes += tile_axes_.parts[side.line_axis()].size();
    }
    choice.line_axes += tile_axes_.parts[side.line_axis()].size();

    const std::int64_t line = choice.whole_cells * tile_axes_.extents[side.line_axis()];
    while (widest >= 2 * line) widest /= 2;
    if (&choice != &chosen_.writer || !splits_sectors() || !try_peeled(choice, widest)) {
      for (int width = widest; !try_width(choice, width);) width /= 2;
    }
    side.width = static_cast<std::uint8_t>(choice.split.width);
    side.partial = !choice.split.even;
  }

  /// Tries aligned vectors of this width or, as they still beat misaligned ones, of half of it.
  bool try_width(SideChoice& choice, int width) const noexcept {
    const bool writes = &choice == &chosen_.writer;
    const OperandLayout& operand = *choice.operand;
    for (int aligned = width; aligned >= std::max(width / 2, 1); aligned /= 2) {
      choice.split = split_evenly(layout_, choice.axes, choice.line_axes, aligned);
      const AccessChoice how = choose_access(layout_, operand, choice.split);
      if (how.access == Access::Aligned && !(writes && how.reversed)) return true;
      if (aligned * operand.size < kAccessBytes) break;
    }
    if (writes) return try_peeled(choice, width);
    choice.split = split_evenly(layout_, choice.axes, choice.line_axes, width);
    return width * operand.size >= 4 &&
           choose_access(layout_, operand, choice.split).access == Access::Unaligned;
  }

  bool try_peeled(SideChoice& choice, int width) const noexcept {
    choice.split = split_at_alignment(choice.axes, choice.line_axes, width);
    return width > 1 && stores_whole_vectors(layout_, *choice.operand, choice.split);
  }

  bool line_fits_one_tile() const noexcept {
    const SideChoice& writer = chosen_.writer;
    const std::int64_t line = writer.whole_cells * tile_axes_.extents[writer.side.line_axis()];
    return line <= tuning::kOneTileBytes / writer.operand->size;
  }

  /// Whether two blocks would each write part of one 32-byte sector, which is slow.
  bool splits_sectors() const noexcept {
    const SideChoice& writer = chosen_.writer;
    const std::int64_t bits = writer.operand->address | writer.line_stride_bits();
    return is_large_ && !line_fits_one_tile() &&
           (bits & (kSectorBytes / writer.operand->size - 1)) != 0;
  }

  /// What shared memory holds for one cell.
  int cell_bytes() const noexcept {
    int bytes = 0;
    for (const SideChoice& reader : readers_) bytes += reader.operand->size;
    return bytes;
  }

  int narrowest_read() const noexcept {
    int width = kAccessBytes;
    for (const SideChoice& reader : readers_) width = std::min(width, reader.split.width);
    return width;
  }

  std::int64_t max_cells() const noexcept {
    int traffic_bytes = 0;
    for (const OperandLayout& operand : layout_.operands)
      traffic_bytes += operand.strides[0] != 0 ? operand.size : 0;
    return std::min<std::int64_t>(
        {std::max(tuning::kTileTrafficBytes / traffic_bytes, tuning::kMinTileCells),
         tuning::kTileSharedBytes / cell_bytes(),
         tuning::kMaxVectorsPerThread * tuning::kTileThreads * narrowest_read()});
  }

  bool size_tile() noexcept {
    const SideChoice& writer = chosen_.writer;
    Tile& tile = chosen_.tile;
    TileSizer sizer(tile_axes_.extents, is_large_);
    for (const TileAxis axis : {kWriteAxis, kReadAxis, kOuterAxis}) {
      if (is_whole_[axis]) sizer.keep_whole(axis);
    }
    const auto add_line = [&](const SideChoice& choice) {
      sizer.add_line(choice.side.line_axis(), choice.split.width,
                     choice.whole_cells * choice.operand->size);
    };
    add_line(writer);
    const TileAxis line_axis = writer.side.line_axis();
    int halo_unit = 1;  // A reader along the same axis must still find its vectors aligned.
    for (const SideChoice& reader : readers_) {
      add_line(reader);
      if (reader.side.line_axis() == line_axis) halo_unit = std::max(halo_unit, reader.split.width);
    }
    if (is_large_ && line_fits_one_tile()) sizer.favour(line_axis);
    if (writer.split.peels_lines) {
      const int alignment =
          splits_sectors() ? kSectorBytes / writer.operand->size : writer.split.width;
      sizer.add_halo(line_axis, alignment, writer.whole_cells, halo_unit);
      tile.alignment = static_cast<std::uint16_t>(alignment);
    }
    if (!sizer.grow(max_cells())) return false;

    chosen_.covered = sizer.covered();
    for (const TileAxis axis : {kInnerAxis, kWriteAxis, kReadAxis, kOuterAxis}) {
      tile.steps[axis] = static_cast<std::uint16_t>(sizer.steps(axis));
      tile.ranks[axis] = static_cast<std::uint8_t>(tile_axes_.parts[axis].size());
    }
    tile.writer = writer.side;
    tile.halo = static_cast<std::uint8_t>(sizer.halo(line_axis));
    chosen_.threads = threads_for(sizer.cells());
    return true;
  }

  int threads_for(std::int64_t cells) const noexcept {
    const VectorSplit& written = chosen_.writer.split;
    const int read_width = narrowest_read();
    int threads = tuning::kTileThreads;
    if (written.spanned_axes > 1 && !written.peels_lines &&
        cells * cell_bytes() <= tuning::kSmallTileBytes &&
        cells <= tuning::kMaxVectorsPerThread * threads / 2 * read_width) {
      threads /= 2;
    }
    const int width = std::min(written.width, read_width);
    while (threads > tuning::kMinTileThreads && cells < 2 * threads * width) threads /= 2;
    return threads;
  }

  const Layout& layout_;
  const TileAxes& tile_axes_;
  TileChoice& chosen_;
  std::span<SideChoice> readers_;
  bool is_large_;
  PerTileAxis<bool> is_whole_{true, false, false, false};
  int whole_axes_ = 0;  // Apart from the inner axis.
  std::int64_t whole_cells_ = tile_axes_.extents[kInnerAxis];
};

}  // namespace

bool choose_tile(const Layout& layout, const TileAxes& tile_axes, TileChoice& chosen) noexcept {
  return TileChooser(layout, tile_axes, chosen).choose();
}

}  // namespace kgen::codegen
