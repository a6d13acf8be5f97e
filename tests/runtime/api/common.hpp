#pragma once

#include <gmock/gmock.h>

#include <cstdint>

#include "tests/support/devices.hpp"
#include "tests/support/throws.hpp"

namespace kgen::test {

/// All of a buffer, or `size` elements from `offset`, as a vector of i32.
inline View ints(const Buffer& buffer, std::int64_t size = -1, std::int64_t offset = 0) {
  return buffer.view(Dtype::I32, {size < 0 ? static_cast<std::int64_t>(buffer.size() / 4) : size},
                     {1}, offset);
}

inline const Elementwise& plus() {
  static const Elementwise operation("y = x + a", {"x", "a"}, {"y"});
  return operation;
}

}  // namespace kgen::test
