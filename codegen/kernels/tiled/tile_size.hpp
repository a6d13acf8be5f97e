// Choosing a tile's extents, once it is known how each side goes through it.
#pragma once

#include <cstdint>

#include "codegen/kernels/tiled/tile.hpp"

namespace kgen::codegen {

/// Grows a tile from the smallest that holds whole vectors, by doubling its shortest line.
class TileSizer {
 public:
  /// The extents that the tiles must cover. A small call gets only powers of two, and so needs
  /// fewer kernels; in a large one, the last doubling of an axis stops where the axis does.
  TileSizer(const PerTileAxis<std::int64_t>& extents, bool is_large) noexcept
      : covered_(extents), is_large_(is_large) {}

  /// The tile holds all of this axis.
  void keep_whole(TileAxis axis) noexcept { is_whole_[axis] = true; }

  /// A side has its lines along this axis, in vectors of `width`, and a step adds `bytes` to one.
  void add_line(TileAxis line_axis, int width, std::int64_t bytes) noexcept;

  /// Lines along this axis may start up to `alignment - 1` cells early, `whole_cells` cells a step.
  /// The halo gets a multiple of `unit` steps. Call it after `add_line`.
  void add_halo(TileAxis line_axis, int alignment, std::int64_t whole_cells, int unit) noexcept;

  /// This axis grows before the others, until one tile covers it.
  void favour(TileAxis axis) noexcept { favoured_ = axis; }

  /// False if even the smallest tile has more cells than this.
  bool grow(std::int64_t max_cells) noexcept;

  const PerTileAxis<std::int64_t>& covered() const noexcept { return covered_; }
  std::int64_t steps(TileAxis axis) const noexcept { return steps_[axis]; }
  std::int64_t halo(TileAxis axis) const noexcept { return halo_[axis]; }

  /// With the halo.
  std::int64_t cells() const noexcept {
    return steps_[kInnerAxis] * (steps_[kWriteAxis] + halo_[kWriteAxis]) *
           (steps_[kReadAxis] + halo_[kReadAxis]) * (steps_[kOuterAxis] + halo_[kOuterAxis]);
  }

 private:
  /// The least extent that needs only one tile along an axis.
  std::int64_t cover_of(TileAxis axis) const noexcept;

  /// The axis with the least number grows next. As a rule that is the bytes in its line.
  std::int64_t priority_of(TileAxis axis, std::int64_t cover) const noexcept;

  PerTileAxis<std::int64_t> covered_;
  bool is_large_;
  TileAxis favoured_ = kInnerAxis;
  PerTileAxis<bool> is_whole_{true, false, false, false};
  PerTileAxis<std::int64_t> steps_{1, 1, 1, 1};
  PerTileAxis<std::int64_t> halo_{};
  PerTileAxis<std::int64_t>
      step_bytes_{};  // Of the shortest line along an axis; 0 if there is none.
};

}  // namespace kgen::codegen
