// Only views whose address ranges meet need comparing. The ranges of a matrix's columns all meet,
// but not modulo its row pitch. So each cluster of views is folded by the pitch that best sets them
// apart, and compared only where the folded ranges meet.
#include "codegen/types/conflict.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#include "codegen/types/dtype.hpp"
#include "codegen/types/overlap.hpp"

namespace kgen::codegen {
namespace {

/// A smaller cluster is quicker to compare in full than to fold.
constexpr std::size_t kLeastFoldedCluster = 8;

struct UsedRange {
  Interval bytes;
  const ViewUse* use;
};

void sort_by_start(std::vector<UsedRange>& ranges) {
  std::sort(ranges.begin(), ranges.end(),
            [](const UsedRange& a, const UsedRange& b) { return a.bytes.begin < b.bytes.begin; });
}

/// In bytes; 0 for an axis that has no second element.
std::uint64_t step_of(const View& view, std::size_t axis) noexcept {
  return view.shape()[axis] == 1 ? 0 : std::abs(view.strides()[axis]) * info(view.dtype()).size;
}

/// The ranges modulo a pitch that divides every step of at least `least_step` bytes.
std::vector<UsedRange> folded(std::span<const UsedRange> cluster, std::uint64_t least_step) {
  std::uint64_t pitch = least_step;
  std::vector<UsedRange> narrowed(cluster.begin(), cluster.end());
  for (UsedRange& range : narrowed) {
    const View& view = *range.use->view;
    for (std::size_t axis = 0; axis < view.rank(); ++axis) {
      const std::uint64_t step = step_of(view, axis);
      if (step < least_step) continue;
      pitch = std::gcd(pitch, step);
      range.bytes.end -= step * (view.shape()[axis] - 1);
    }
  }
  std::vector<UsedRange> ranges;
  for (const auto& [bytes, use] : narrowed) {
    const std::uint64_t begin = bytes.begin % pitch;
    const std::uint64_t end = begin + std::min(bytes.end - bytes.begin, pitch);
    ranges.push_back({{begin, end}, use});
    if (end > pitch) ranges.push_back({{0, end - pitch}, use});
  }
  sort_by_start(ranges);
  return ranges;
}

/// The number of pairs of sorted ranges that meet.
std::size_t count_meetings(std::span<const UsedRange> ranges) {
  std::size_t count = 0;
  for (auto range = ranges.begin(); range != ranges.end(); ++range) {
    const auto meets = [&](const UsedRange& later) { return later.bytes.meets(range->bytes); };
    count += std::partition_point(range + 1, ranges.end(), meets) - (range + 1);
  }
  return count;
}

std::optional<Conflict> compare_where_ranges_meet(std::span<const UsedRange> ranges) {
  std::vector<UsedRange> reads;
  std::vector<UsedRange> writes;
  for (const UsedRange& range : ranges) {
    const ViewUse& use = *range.use;
    for (std::vector<UsedRange>* const open : {&writes, &reads}) {
      if (open == &reads && !use.writes) continue;
      std::erase_if(*open, [&](const UsedRange& other) { return !other.bytes.meets(range.bytes); });
      for (const UsedRange& other : *open) {
        if (other.use->call == use.call || disjoint(*other.use->view, *use.view)) continue;
        return Conflict{std::min(use.call, other.use->call), std::max(use.call, other.use->call)};
      }
    }
    (use.writes ? writes : reads).push_back(range);
  }
  return std::nullopt;
}

std::optional<Conflict> find_in_cluster(std::span<const UsedRange> cluster) {
  const auto written = std::find_if(cluster.begin(), cluster.end(),
                                    [](const UsedRange& range) { return range.use->writes; });
  const auto is_of_writer = [&](const UsedRange& range) {
    return range.use->call == written->use->call;
  };
  if (written == cluster.end() || std::all_of(cluster.begin(), cluster.end(), is_of_writer))
    return std::nullopt;
  if (cluster.size() < kLeastFoldedCluster) return compare_where_ranges_meet(cluster);

  std::vector<UsedRange> best(cluster.begin(), cluster.end());
  const View& sample = *written->use->view;
  for (std::size_t axis = 0; axis < sample.rank(); ++axis) {
    if (step_of(sample, axis) == 0) continue;
    std::vector<UsedRange> candidate = folded(cluster, step_of(sample, axis));
    if (count_meetings(candidate) < count_meetings(best)) best = std::move(candidate);
  }
  return compare_where_ranges_meet(best);
}

}  // namespace

std::optional<Conflict> find_conflict(std::span<const ViewUse> uses) {
  std::vector<UsedRange> ranges;
  ranges.reserve(uses.size());
  for (const ViewUse& use : uses) ranges.push_back({interval_of(*use.view), &use});
  sort_by_start(ranges);

  for (auto first = ranges.begin(); first != ranges.end();) {
    auto last = first + 1;
    for (std::uintptr_t end = first->bytes.end; last != ranges.end() && last->bytes.begin < end;
         ++last) {
      end = std::max(end, last->bytes.end);
    }
    if (const std::optional<Conflict> conflict = find_in_cluster({first, last})) return conflict;
    first = last;
  }
  return std::nullopt;
}

}  // namespace kgen::codegen
