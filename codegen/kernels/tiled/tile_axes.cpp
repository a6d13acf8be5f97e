#include "codegen/kernels/tiled/tile_axes.hpp"

#include <cstdlib>

#include "codegen/plan/tuning.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {
namespace {

/// Elements of the staged inputs, added up, may have this many bytes.
constexpr int kMaxSharedBytes = 32;

/// The axis from `first` on in which the track has its smallest stride, zero aside.
std::size_t fastest_axis(const Layout& layout, const OperandLayout& track,
                         std::size_t first) noexcept {
  std::size_t fastest = first;
  for (std::size_t axis = first + 1; axis < layout.rank(); ++axis) {
    const std::int64_t stride = std::abs(track.strides[axis]);
    if (stride != 0 && stride < std::abs(track.strides[fastest])) fastest = axis;
  }
  return fastest;
}

class TileAxesBuilder {
 public:
  TileAxesBuilder(const Layout& layout, TileAxes& tile_axes) noexcept
      : layout_(layout), tile_axes_(tile_axes) {}

  /// Starts the tile_axes, with the axes before `first` in R. False if no input is transposed.
  bool seed(std::size_t first) noexcept {
    tile_axes_.extents.fill(1);
    for (AxisList& axes : tile_axes_.axes) axes.clear();
    taken_ = 0;
    if (first != 0) take(kInnerAxis, 0, layout_.lead_operand());
    take(kWriteAxis, first, layout_.lead_operand());

    int staged_bytes = 0;
    for (std::size_t i = 0; i < layout_.lead && tile_axes_.staged.size() < kMaxShared; ++i) {
      const OperandLayout& track = layout_.operands[i];
      const std::size_t axis = fastest_axis(layout_, track, first);
      if (axis == first || std::abs(track.strides[axis]) * track.size > kSectorBytes ||
          staged_bytes + track.size > kMaxSharedBytes) {
        continue;
      }
      for (const TileAxis group : {kReadAxis, kOuterAxis}) {
        if (tile_axes_.axes[group].empty()) take(group, axis, track);
        if (tile_axes_.axes[group][0] != axis) continue;
        tile_axes_.staged.push_back({i, group});
        staged_bytes += track.size;
        break;
      }
    }
    return !tile_axes_.staged.empty();
  }

  /// Lengthens the shortest group, again and again, by the axis that follows it in memory.
  void grow() noexcept {
    PerTileAxis<bool> growing{false, true, true, !tile_axes_.axes[kOuterAxis].empty()};
    const auto may_grow = [&](TileAxis group) {
      return growing[group] && tile_axes_.extents[group] < tuning::kLongGroup;
    };
    for (;;) {
      TileAxis shortest = kInnerAxis;
      for (const TileAxis group : {kWriteAxis, kReadAxis, kOuterAxis}) {
        if (may_grow(group) &&
            (shortest == kInnerAxis || tile_axes_.extents[group] < tile_axes_.extents[shortest])) {
          shortest = group;
        }
      }
      if (shortest == kInnerAxis) break;
      if (may_grow(kWriteAxis) && line_bytes(kWriteAxis) % kSectorBytes != 0 &&
          line_bytes(shortest) >= tuning::kFairLineBytes) {
        shortest = kWriteAxis;
      }
      growing[shortest] = take_next(shortest);
    }
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
      if (is_free(axis)) take(kOuterAxis, axis, layout_.lead_operand());
    }
  }

 private:
  bool is_free(std::size_t axis) const noexcept { return (taken_ >> axis & 1) == 0; }

  std::int64_t line_bytes(TileAxis group) const noexcept {
    return tile_axes_.extents[kInnerAxis] * tile_axes_.extents[group] * owners_[group]->size;
  }

  void take(TileAxis group, std::size_t axis, const OperandLayout& owner) noexcept {
    tile_axes_.axes[group].push_back(static_cast<std::uint8_t>(axis));
    tile_axes_.extents[group] *= layout_.extents[axis];
    owners_[group] = &owner;
    taken_ |= 1U << axis;
  }

  bool take_next(TileAxis group) noexcept {
    const OperandLayout& owner = *owners_[group];
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
      if (is_free(axis) && layout_.continues(owner, tile_axes_.axes[group].back(), axis)) {
        take(group, axis, owner);
        return true;
      }
    }
    return false;
  }

  const Layout& layout_;
  TileAxes& tile_axes_;
  PerTileAxis<const OperandLayout*> owners_{};  // Whose memory each group follows.
  std::uint32_t taken_ = 0;
};

}  // namespace

std::optional<TileAxes> find_tile_axes(const Layout& layout) noexcept {
  std::optional<TileAxes> tile_axes;
  if (layout.rank() < 2) return tile_axes;

  TileAxesBuilder finder(layout, tile_axes.emplace());
  const bool has_tiny_axis =
      layout.rank() > 2 && layout.extents[0] <= tuning::kTinyAxisBytes / layout.lead_operand().size;
  if (finder.seed(0) || (has_tiny_axis && finder.seed(1))) {
    finder.grow();
  } else {
    tile_axes.reset();
  }
  return tile_axes;
}

}  // namespace kgen::codegen
