#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "runtime/device/backend.hpp"
#include "runtime/host/object_pool.hpp"

namespace kgen::runtime {

inline constexpr unsigned kHostMaxThreads = 1024;

/// A kernel loaded on the host device. Several threads may run it at once.
class HostModule final : public Code {
 public:
  /// Loads what the host compiler made of a Program. Throws DeviceError if it cannot be loaded.
  explicit HostModule(std::string_view binary);
  ~HostModule() override;

  Function function(const std::string& /*symbol*/) const override {
    return {nullptr, kHostMaxThreads};
  }

  /// Runs a grid to its end on the calling thread. `arguments` are the bytes of the kernel's one
  /// parameter. `seed` picks the order of the blocks and threads, on which no result may depend.
  void run(unsigned blocks, unsigned threads, std::span<const std::byte> arguments,
           std::uint64_t seed = 0) const;

 private:
  class Instance;

  std::string binary_;
  mutable ObjectPool<Instance> instances_;
};

}  // namespace kgen::runtime
