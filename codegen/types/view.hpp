#pragma once

#include <string>

#include "kgen/operand.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {

using AxisList = FixedVector<std::uint8_t, kMaxRank>;

/// The axes along which the view moves through memory, from the smallest stride to the largest.
AxisList axes_by_stride(const View& view) noexcept;

/// A view's dtype, shape and strides, such as `f32[4,8]:[1,4]`. Dense strides are left out.
std::string format_view(const View& view);

/// An aligned address with no memory behind it, far from those with other numbers. Planning needs
/// no more than that, so a call can be planned before its memory exists.
inline void* placeholder_address(std::size_t number) noexcept {
  return reinterpret_cast<void*>((number + 1) << 56);
}

}  // namespace kgen::codegen
