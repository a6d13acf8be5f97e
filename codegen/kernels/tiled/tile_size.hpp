// Choosing a tile's extents, once it is known how each side goes through it.
#pragma once

#include <cstdint>

#include "codegen/plan/variant.hpp"

namespace kgen::codegen {

/// Grows a tile from the smallest that holds whole runs, by doubling its shortest line.
class TileSizer {
 public:
  /// The extents that the tiles must cover. A small call gets only powers of two, and so needs
  /// fewer kernels; in a large one, the last doubling of a group stops where the group does.
  TileSizer(const PerTileAxis<std::int64_t>& extents, bool is_large) noexcept
      : reach_(extents), is_large_(is_large) {}

  /// The tile holds all of this group.
  void keep_whole(TileAxis group) noexcept { is_whole_[group] = true; }

  /// A side has its lines along this group, in runs of `lanes`, and a step adds `bytes` to one.
  void add_line(TileAxis along, int lanes, std::int64_t bytes) noexcept;

  /// Lines along this group may start up to `alignment - 1` cells early, `period` cells a step.
  /// The halo gets a multiple of `unit` steps. Call it after `add_line`.
  void add_halo(TileAxis along, int alignment, std::int64_t period, int unit) noexcept;

  /// This group grows before the others, until one tile covers it.
  void favour(TileAxis group) noexcept { favoured_ = group; }

  /// False if even the smallest tile has more cells than this.
  bool grow(std::int64_t most_cells) noexcept;

  const PerTileAxis<std::int64_t>& reach() const noexcept { return reach_; }
  std::int64_t steps(TileAxis group) const noexcept { return steps_[group]; }
  std::int64_t halo(TileAxis group) const noexcept { return halo_[group]; }

  /// With the halo.
  std::int64_t cells() const noexcept {
    return steps_[kInnerAxis] * (steps_[kWriteAxis] + halo_[kWriteAxis]) *
           (steps_[kReadAxis] + halo_[kReadAxis]) * (steps_[kOuterAxis] + halo_[kOuterAxis]);
  }

 private:
  /// The least extent that needs only one tile along a group.
  std::int64_t cover_of(TileAxis group) const noexcept;

  /// Orders the groups by their need to grow, neediest first. It is the line's bytes as a rule.
  std::int64_t rank_of(TileAxis group, std::int64_t cover) const noexcept;

  PerTileAxis<std::int64_t> reach_;
  bool is_large_;
  TileAxis favoured_ = kInnerAxis;
  PerTileAxis<bool> is_whole_{true, false, false, false};
  PerTileAxis<std::int64_t> steps_{1, 1, 1, 1};
  PerTileAxis<std::int64_t> halo_{};
  PerTileAxis<std::int64_t>
      step_bytes_{};  // Of the shortest line along a group; 0 if there is none.
};

}  // namespace kgen::codegen
