#pragma once

#include <cstdint>
#include <optional>

#include "runtime/compiler.hpp"

namespace kgen::runtime {

/// What a compiled kernel takes of a GPU.
struct Resources {
  std::uint32_t registers = 0;
  std::uint32_t spilled_bytes = 0;  ///< Of each thread's local memory, for want of registers.
  std::uint32_t array_bytes = 0;    ///< Of it, for arrays that the source indexes at run time.
  std::uint64_t shared_bytes = 0;
  std::uint32_t max_threads = 1024;
};

/// Reads them from an image of one kernel, with no GPU. None unless the image has a cubin.
std::optional<Resources> resources_of(const Image& image);

}  // namespace kgen::runtime
