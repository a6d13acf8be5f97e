// Copies between a GPU's views and views in ordinary host memory, which its kernels cannot address.
#pragma once

#include "runtime/launch/launcher.hpp"

namespace kgen::runtime {

/// Whether the device is a GPU and exactly one of the views is in ordinary host memory.
inline bool crosses_to_host(Device device, const View& target, const View& source) noexcept {
  return device.is_cuda() && (target.location().kind == MemoryKind::Host) !=
                                 (source.location().kind == MemoryKind::Host);
}

/// Moves the host view's elements, packed, and lets a kernel cast and rearrange them. It touches no
/// host byte between the elements, and waits for the stream.
void copy_across_host(const CallScope& scope, Launcher& launcher, const View& target,
                      const View& source);

}  // namespace kgen::runtime
