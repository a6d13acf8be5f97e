// Which views share memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "codegen/types/dtype.hpp"
#include "kgen/operand.hpp"

namespace kgen::codegen {

/// The bytes that a view spans, as the range [low, high) relative to its first element.
struct ByteRange {
  std::int64_t low;
  std::int64_t high;
};

inline ByteRange byte_range_of(const View& view) noexcept {
  if (view.size() == 0) return {0, 0};
  std::int64_t low = 0;
  std::int64_t sum = 0;
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t last = (view.shape()[axis] - 1) * view.strides()[axis];
    low += std::min<std::int64_t>(last, 0);
    sum += last;
  }
  const std::int64_t size = info(view.dtype()).size;
  return {low * size, (sum - low + 1) * size};
}

/// The addresses that a view spans.
struct Interval {
  std::uintptr_t begin;
  std::uintptr_t end;

  bool meets(Interval other) const noexcept { return begin < other.end && other.begin < end; }
};

inline Interval interval_of(const View& view, ByteRange range) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(view.data());
  return {address + range.low, address + range.high};
}
inline Interval interval_of(const View& view) noexcept {
  return interval_of(view, byte_range_of(view));
}

/// Whether the views provably share no byte. False may also mean that it was too hard to tell.
bool disjoint(const View& a, const View& b) noexcept;

/// Whether the view provably reaches no address twice.
bool distinct_elements(const View& view) noexcept;

/// Whether each output element lies exactly on the input element it is computed from: in place.
bool same_elements(const View& input, const View& output) noexcept;

}  // namespace kgen::codegen
