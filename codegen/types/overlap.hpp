// Which views share memory.
#pragma once

#include <cstdint>

#include "kgen/operand.hpp"

namespace kgen::codegen {

/// The bytes that a view spans, as the range [low, high) relative to its first element.
struct ByteRange {
  std::int64_t low;
  std::int64_t high;
};

ByteRange byte_range_of(const View& view) noexcept;

/// The addresses that a view spans.
struct Interval {
  std::uintptr_t begin;
  std::uintptr_t end;

  bool meets(Interval other) const noexcept { return begin < other.end && other.begin < end; }
};

inline Interval interval_of(const View& view) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(view.data());
  const ByteRange range = byte_range_of(view);
  return {address + range.low, address + range.high};
}

/// Whether the views provably share no byte. False may also mean that it was too hard to tell.
bool disjoint(const View& a, const View& b) noexcept;

/// Whether the view provably reaches no address twice.
bool distinct_elements(const View& view) noexcept;

/// Whether each output element lies exactly on the input element it is computed from: in place.
bool same_elements(const View& input, const View& output) noexcept;

}  // namespace kgen::codegen
