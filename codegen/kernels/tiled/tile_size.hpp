// Choosing a tile's extents, once it is known how each side goes through it.
#pragma once

#include <cstdint>

#include "codegen/kernels/tiled/tile.hpp"

namespace kgen::codegen {

/// Grows a tile from the smallest that holds whole vectors, by doubling its shortest line.
class TileSizer {
 public:
  /// `extents` is what the grid of tiles must cover. A small call's tile has only powers of two,
  /// and so needs fewer kernels; a large call's stops growing at the end of an axis.
  TileSizer(const PerTileAxis<std::int64_t>& extents, bool is_large) noexcept
      : covered_(extents), is_large_(is_large) {}

  /// The tile holds all of this axis.
  void keep_whole(TileAxis axis) noexcept { is_whole_[axis] = true; }

  /// A side's lines run along this axis, in vectors of `width`. Each step adds `bytes` to a line.
  void add_line(TileAxis line_axis, int width, std::int64_t bytes) noexcept;

  /// Lets lines along this axis start up to `alignment - 1` cells early. One step is `whole_cells`
  /// cells, and the halo is a multiple of `unit` steps. Call it after `add_line`.
  void add_halo(TileAxis line_axis, int alignment, std::int64_t whole_cells, int unit) noexcept;

  /// This axis grows before the others, until one tile covers it.
  void favour(TileAxis axis) noexcept { favoured_ = axis; }

  /// Sizes the tile. False if even the smallest has more than `max_cells`.
  bool grow(std::int64_t max_cells) noexcept;

  const PerTileAxis<std::int64_t>& covered() const noexcept { return covered_; }
  std::int64_t steps(TileAxis axis) const noexcept { return steps_[axis]; }
  std::int64_t halo(TileAxis axis) const noexcept { return halo_[axis]; }

  /// The cells in the tile, halo included.
  std::int64_t cells() const noexcept {
    return steps_[kInnerAxis] * (steps_[kWriteAxis] + halo_[kWriteAxis]) *
           (steps_[kReadAxis] + halo_[kReadAxis]) * (steps_[kOuterAxis] + halo_[kOuterAxis]);
  }

 private:
  /// The least extent that needs only one tile along an axis.
  std::int64_t max_steps_of(TileAxis axis) const noexcept;

  /// The axis with the lowest value grows next. The value is normally its line's length in bytes.
  std::int64_t priority_of(TileAxis axis, std::int64_t max_steps) const noexcept;

  PerTileAxis<std::int64_t> covered_;
  bool is_large_;
  TileAxis favoured_ = kInnerAxis;
  PerTileAxis<bool> is_whole_{true, false, false, false};
  PerTileAxis<std::int64_t> steps_{1, 1, 1, 1};
  PerTileAxis<std::int64_t> halo_{};
  PerTileAxis<std::int64_t> step_bytes_{};  // The least that `add_line` gave each axis, or 0.
};

}  // namespace kgen::codegen
