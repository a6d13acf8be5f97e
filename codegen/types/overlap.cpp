#include "codegen/types/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "codegen/types/dtype.hpp"
#include "codegen/types/view.hpp"

namespace kgen::codegen {
namespace {

/// Whether two views overlap is a bounded integer equation, which is NP-hard. Views made by slicing
/// are decided in a few steps; after this many, the answer is "they may".
constexpr int kMaxSearchSteps = 4096;

/// The sums `stride[0] * x[0] + stride[1] * x[1] + ...` with each `x[i]` in 0..`max_index[i]`.
class StrideSums {
 public:
  void add(std::uint64_t stride, std::uint64_t max_index) noexcept {
    if (stride != 0 && max_index != 0) terms_.push_back({stride, max_index, 0, 0});
  }

  void add_axes(const View& view) noexcept {
    for (std::size_t axis = 0; axis < view.rank(); ++axis) {
      if (view.shape()[axis] == 1) continue;
      add(std::abs(view.strides()[axis]) * info(view.dtype()).size, view.shape()[axis] - 1);
    }
  }

  /// False only if no sum lies from `low` to `high`, both included.
  bool may_reach(std::uint64_t low, std::uint64_t high) noexcept {
    std::sort(terms_.begin(), terms_.end(),
              [](const Term& a, const Term& b) { return a.stride < b.stride; });
    merge_terms();
    return search(terms_.size(), low, high);
  }

 private:
  struct Term {
    std::uint64_t stride;
    std::uint64_t max_index;
    std::uint64_t below;  // The largest sum of the terms before this one.
    std::uint64_t gcd;    // Of this stride and those before it.
  };

  /// Joins each term to the one before it if together they make one gapless progression.
  void merge_terms() noexcept {
    std::size_t kept = 0;
    for (const Term term : terms_) {
      if (kept == 0) {
        terms_[kept++] = {term.stride, term.max_index, 0, term.stride};
        continue;
      }
      Term& last = terms_[kept - 1];
      if (term.stride % last.stride == 0 && term.stride / last.stride <= last.max_index + 1) {
        last.max_index += term.stride / last.stride * term.max_index;
      } else {
        terms_[kept++] = {term.stride, term.max_index, last.below + last.stride * last.max_index,
                          std::gcd(last.gcd, term.stride)};
      }
    }
    terms_.resize(kept);
  }

  /// Depth-first search of the first `count` terms, largest stride first, pruned by range and gcd.
  // NOLINTNEXTLINE(misc-no-recursion): at most one level for each axis.
  bool search(std::size_t count, std::uint64_t low, std::uint64_t high) noexcept {
    if (low == 0) return true;
    if (count == 0) return false;
    const Term& term = terms_[count - 1];
    if (high / term.gcd * term.gcd < low) return false;

    const std::uint64_t min_index = low > term.below ? (low - term.below - 1) / term.stride + 1 : 0;
    const std::uint64_t max_index = std::min(term.max_index, high / term.stride);
    for (std::uint64_t x = min_index; x <= max_index; ++x) {
      const std::uint64_t taken = x * term.stride;
      if (++steps_ > kMaxSearchSteps) return true;
      if (search(count - 1, low - std::min(low, taken), high - taken)) return true;
    }
    return false;
  }

  FixedVector<Term, 2 * kMaxRank> terms_;
  int steps_ = 0;
};

struct MovingAxis {
  std::uint64_t stride;
  std::uint64_t max_index;
};

/// Whether a move along `top` can equal a move along the smaller axes, so that two elements alias.
bool may_cancel(MovingAxis top, std::span<const MovingAxis> smaller, std::uint64_t reach) noexcept {
  StrideSums sums;
  sums.add(top.stride, top.max_index - 1);
  for (const MovingAxis& axis : smaller) sums.add(axis.stride, 2 * axis.max_index);
  return sums.may_reach(reach - top.stride, reach - top.stride);
}

bool is_row_major(const View& view) noexcept {
  std::uint64_t step = 1;
  for (std::size_t axis = view.rank(); axis-- > 0;) {
    if (static_cast<std::uint64_t>(view.strides()[axis]) != step) return false;
    step *= view.shape()[axis];
  }
  return true;
}

}  // namespace

bool disjoint(const View& a, const View& b) noexcept {
  const Interval first = interval_of(a);
  const Interval second = interval_of(b);
  if (!first.meets(second)) return true;

  // Count up from the lowest byte of `a` and down from the highest of `b`: the two meet if whole
  // strides, and what is left of an element on each side, can add up to the distance.
  const std::uint64_t distance = second.end - 1 - first.begin;
  const std::uint64_t slack = info(a.dtype()).size + info(b.dtype()).size - 2U;
  StrideSums sums;
  sums.add_axes(a);
  sums.add_axes(b);
  return !sums.may_reach(distance - std::min(distance, slack), distance);
}

bool distinct_elements(const View& view) noexcept {
  if (is_row_major(view)) return true;
  FixedVector<MovingAxis, kMaxRank> axes;
  std::int64_t count = 1;
  for (const std::size_t axis : axes_by_stride(view)) {
    axes.push_back({static_cast<std::uint64_t>(std::abs(view.strides()[axis])),
                    static_cast<std::uint64_t>(view.shape()[axis] - 1)});
    count *= view.shape()[axis];
  }
  if (count != view.size()) return false;  // An axis is broadcast.
  std::uint64_t reach = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].stride <= reach && may_cancel(axes[i], {axes.data(), i}, reach)) return false;
    reach += axes[i].stride * axes[i].max_index;
  }
  return true;
}

bool same_elements(const View& input, const View& output) noexcept {
  if (input.data() != output.data() || input.size() != output.size() ||
      info(input.dtype()).size != info(output.dtype()).size) {
    return false;
  }
  // With equal sizes, the shapes differ at most by leading ones.
  for (std::size_t back = 1; back <= std::min(input.rank(), output.rank()); ++back) {
    const std::size_t axis = output.rank() - back;
    if (output.shape()[axis] != 1 &&
        input.strides()[input.rank() - back] != output.strides()[axis]) {
      return false;
    }
  }
  return true;
}

}  // namespace kgen::codegen
