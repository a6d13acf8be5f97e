#pragma once

#include <cstdint>
#include <optional>

#include "runtime/device/compiler.hpp"

namespace kgen::runtime {

/// What a compiled kernel takes of a GPU.
struct Resources {
  std::uint32_t registers = 0;
  std::uint32_t spilled_bytes = 0;
  std::uint32_t stack_bytes = 0;  ///< Each thread's local memory: spills, and arrays.
  std::uint32_t shared_bytes = 0;
  std::uint32_t max_threads = 1024;
};

/// Reads them from an image of one kernel, with no GPU. None if it was not assembled for one.
std::optional<Resources> resources_of(const Image& image);

}  // namespace kgen::runtime
