// Choosing how each operand goes through a tile: in which order, and in which vectors.
#pragma once

#include "codegen/kernels/tiled/tile_axes.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {

/// A TileSide, with what the planner knows of it.
struct SideChoice {
  const OperandLayout* operand;  ///< For the direct side, the primary output.
  bool stores;
  TileSide side;
  AxisList axes;             ///< All the layout's axes, in this side's order.
  std::size_t line_axes;     ///< How many of those make up a line.
  std::int64_t whole_cells;  ///< The product of the whole axes' extents.
  VectorSplit split;

  /// The OR of the strides between lines, whose trailing zeros give their alignment.
  std::int64_t line_stride_bits() const noexcept {
    std::int64_t bits = 0;
    for (std::size_t i = line_axes; i < axes.size(); ++i) bits |= operand->strides[axes[i]];
    return bits;
  }

  /// Whether every line starts on a multiple of this many bytes.
  bool has_lines_aligned_to(int bytes) const noexcept {
    return ((operand->address | line_stride_bits()) & (operand->elements_in(bytes) - 1)) == 0;
  }
};

/// It points into itself and into the layout, so it cannot be copied.
class TileSides {
 public:
  TileSides(const Layout& layout, const TileAxes& tile_axes) noexcept;
  TileSides(const TileSides&) = delete;
  TileSides& operator=(const TileSides&) = delete;

  const SideChoice& direct() const noexcept { return direct_; }

  /// In the order of `TileAxes::transposed`.
  std::span<const SideChoice> transposed() const noexcept { return transposed_; }

  /// Whether one tile covers exactly this axis, so that vectors can cross its ends.
  bool is_whole(TileAxis axis) const noexcept { return is_whole_[axis]; }

  /// Whether the direct side's lines are so short that one tile should cover them.
  bool line_fits_one_tile() const noexcept;

  /// Whether the direct side's lines may shift back into a halo, if they are misaligned.
  bool allows_halo() const noexcept;

  /// Whether they must, since two blocks would otherwise each write a part of one sector.
  bool shifts_to_sectors() const noexcept;

 private:
  void order(SideChoice& choice, std::size_t operand, TileAxis fastest) const noexcept;
  int widest_direct_vector() const noexcept;
  void keep_whole_if_short(const SideChoice& choice, int width) noexcept;
  bool crossing_would_scatter(const SideChoice& choice) const noexcept;
  void vectorize(SideChoice& choice, int widest) const noexcept;
  bool try_aligned(SideChoice& choice, int width) const noexcept;
  bool try_misaligned(SideChoice& choice, int width) const noexcept;

  const Layout& layout_;
  const TileAxes& tile_axes_;
  SideChoice direct_;
  std::array<SideChoice, tuning::kMaxTransposed> storage_;
  std::span<SideChoice> transposed_;
  PerTileAxis<bool> is_whole_{true, false, false, false};
  std::int64_t whole_cells_;
};

}  // namespace kgen::codegen
