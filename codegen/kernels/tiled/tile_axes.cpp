#include "codegen/kernels/tiled/tile_axes.hpp"

#include <cstdlib>

#include "codegen/plan/tuning.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {
namespace {

/// Elements of the staged inputs, added up, may have this many bytes.
constexpr int kMostStagedBytes = 32;

/// The axis from `first` on in which the track has its smallest stride, zero aside.
std::size_t fastest_axis(const Layout& layout, const Track& track, std::size_t first) noexcept {
  std::size_t fastest = first;
  for (std::size_t axis = first + 1; axis < layout.rank(); ++axis) {
    const std::int64_t stride = std::abs(track.strides[axis]);
    if (stride != 0 && stride < std::abs(track.strides[fastest])) fastest = axis;
  }
  return fastest;
}

class GroupFinder {
 public:
  GroupFinder(const Layout& layout, Groups& groups) noexcept : layout_(layout), groups_(groups) {}

  /// Starts the groups, with the axes before `first` in R. False if no input is transposed.
  bool seed(std::size_t first) noexcept {
    groups_.extents.fill(1);
    for (AxisList& axes : groups_.axes) axes.clear();
    taken_ = 0;
    if (first != 0) take(kR, 0, layout_.lead_track());
    take(kX, first, layout_.lead_track());

    int staged_bytes = 0;
    for (std::size_t i = 0; i < layout_.lead && groups_.staged.size() < kMostStaged; ++i) {
      const Track& track = layout_.tracks[i];
      const std::size_t axis = fastest_axis(layout_, track, first);
      if (axis == first || std::abs(track.strides[axis]) * track.size > kSectorBytes ||
          staged_bytes + track.size > kMostStagedBytes) {
        continue;
      }
      for (const Group group : {kY, kZ}) {
        if (groups_.axes[group].empty()) take(group, axis, track);
        if (groups_.axes[group][0] != axis) continue;
        groups_.staged.push_back({i, group});
        staged_bytes += track.size;
        break;
      }
    }
    return !groups_.staged.empty();
  }

  /// Lengthens the shortest group, again and again, by the axis that follows it in memory.
  void grow() noexcept {
    PerGroup<bool> growing{false, true, true, !groups_.axes[kZ].empty()};
    const auto may_grow = [&](Group group) {
      return growing[group] && groups_.extents[group] < tuning::kLongGroup;
    };
    for (;;) {
      Group shortest = kR;
      for (const Group group : {kX, kY, kZ}) {
        if (may_grow(group) &&
            (shortest == kR || groups_.extents[group] < groups_.extents[shortest])) {
          shortest = group;
        }
      }
      if (shortest == kR) break;
      if (may_grow(kX) && line_bytes(kX) % kSectorBytes != 0 &&
          line_bytes(shortest) >= tuning::kFairLineBytes) {
        shortest = kX;
      }
      growing[shortest] = take_next(shortest);
    }
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
      if (is_free(axis)) take(kZ, axis, layout_.lead_track());
    }
  }

 private:
  bool is_free(std::size_t axis) const noexcept { return (taken_ >> axis & 1) == 0; }

  std::int64_t line_bytes(Group group) const noexcept {
    return groups_.extents[kR] * groups_.extents[group] * owners_[group]->size;
  }

  void take(Group group, std::size_t axis, const Track& owner) noexcept {
    groups_.axes[group].push_back(static_cast<std::uint8_t>(axis));
    groups_.extents[group] *= layout_.extents[axis];
    owners_[group] = &owner;
    taken_ |= 1U << axis;
  }

  bool take_next(Group group) noexcept {
    const Track& owner = *owners_[group];
    for (std::size_t axis = 0; axis < layout_.rank(); ++axis) {
      if (is_free(axis) && layout_.continues(owner, groups_.axes[group].back(), axis)) {
        take(group, axis, owner);
        return true;
      }
    }
    return false;
  }

  const Layout& layout_;
  Groups& groups_;
  PerGroup<const Track*> owners_{};  // Whose memory each group follows.
  std::uint32_t taken_ = 0;
};

}  // namespace

std::optional<Groups> find_groups(const Layout& layout) noexcept {
  std::optional<Groups> groups;
  if (layout.rank() < 2) return groups;

  GroupFinder finder(layout, groups.emplace());
  const bool has_tiny_axis =
      layout.rank() > 2 && layout.extents[0] <= tuning::kTinyAxisBytes / layout.lead_track().size;
  if (finder.seed(0) || (has_tiny_axis && finder.seed(1))) {
    finder.grow();
  } else {
    groups.reset();
  }
  return groups;
}

}  // namespace kgen::codegen
