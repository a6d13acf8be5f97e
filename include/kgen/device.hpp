#pragma once

#include <cstdint>
#include <string>

namespace kgen {

/// Where kernels run: a GPU, or the host device, which runs the same kernels slowly with no GPU.
class Device {
 public:
  static constexpr Device host() noexcept { return {false, 0}; }
  static constexpr Device cuda(int ordinal = 0) noexcept { return {true, ordinal}; }

  constexpr bool is_cuda() const noexcept { return is_cuda_; }
  constexpr int ordinal() const noexcept { return ordinal_; }

  friend constexpr bool operator==(Device, Device) = default;

 private:
  constexpr Device(bool is_cuda, int ordinal) noexcept : is_cuda_(is_cuda), ordinal_(ordinal) {}

  bool is_cuda_;
  int ordinal_;
};

/// "host" or "cuda:0".
inline std::string name_of(Device device) {
  return device.is_cuda() ? "cuda:" + std::to_string(device.ordinal()) : "host";
}

/// The kinds of memory. The numbers are stable.
enum class MemoryKind : std::uint8_t {
  Host,     ///< Ordinary host memory, which a GPU cannot address.
  Pinned,   ///< Page-locked host memory, which every device can address.
  Device,   ///< One GPU's own memory.
  Managed,  ///< Unified memory, which every device can address.
};

/// Where bytes live. A Device converts to its own memory.
struct Location {
  constexpr Location(Device owner) noexcept
      : device(owner), kind(owner.is_cuda() ? MemoryKind::Device : MemoryKind::Host) {}
  constexpr Location(Device owner, MemoryKind memory) noexcept : device(owner), kind(memory) {}

  friend constexpr bool operator==(Location, Location) = default;

  Device device;
  MemoryKind kind;
};

}  // namespace kgen
