// The host's side of templates/access/offsets.cuh: it writes the numbers that those structs hold.
#pragma once

#include <bit>
#include <cstdint>

#include "codegen/plan/layout.hpp"
#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// `n / divisor` is `(mul_high(n, multiplier) + n) >> shift` for each `n` whose top bit is clear
/// (Granlund and Montgomery, "Division by Invariant Integers using Multiplication").
struct Divider {
  std::uint64_t multiplier;
  std::uint64_t shift;
};

inline Divider make_divider(std::uint64_t divisor, bool wide) noexcept {
  const auto shift = static_cast<std::uint64_t>(std::bit_width(divisor - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - divisor;
  if (excess == 0) return {0, shift};
  if (!wide) return {(excess << 32) / divisor + 1, shift};
  return {static_cast<std::uint64_t>((static_cast<__uint128_t>(excess) << 64) / divisor) + 1,
          shift};
}

/// Appends indices of a kernel's width to its arguments.
class GeometryWriter {
 public:
  GeometryWriter(Arguments& arguments, bool wide) noexcept : arguments_(arguments), wide_(wide) {}

  void put(std::uint64_t value) noexcept {
    if (wide_) {
      arguments_.push_back(value);
    } else if (half_full_) {
      arguments_.back() |= value << 32;
      half_full_ = false;
    } else {
      arguments_.push_back(static_cast<std::uint32_t>(value));
      half_full_ = true;
    }
  }

  void put_zeros(std::size_t count) noexcept {
    for (std::size_t i = 0; i < count; ++i) put(0);
  }

  void put_divider(std::uint64_t divisor) noexcept {
    const Divider divider = make_divider(divisor, wide_);
    put(divider.multiplier);
    put(divider.shift);
  }

  /// An Affine. `fresh` has a bit for each axis whose steps are not derived from the one before.
  void put_map(const Layout& layout, const OperandLayout& track, std::int64_t origin,
               std::uint32_t fresh = 1) noexcept {
    put(origin);
    std::uint64_t wrap = 0;
    for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
      const auto stride = static_cast<std::uint64_t>(track.strides[axis]);
      put((fresh >> axis & 1) != 0 ? stride : stride - wrap);
      wrap = stride * layout.extents[axis];
    }
  }

 private:
  Arguments& arguments_;
  bool wide_;
  bool half_full_ = false;
};

}  // namespace kgen::codegen
