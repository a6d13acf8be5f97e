#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace kgen::runtime {

/// A kernel loaded on the host device. Several threads may run it at once.
class HostModule {
 public:
  /// Loads what the host compiler made of a Program. Throws DeviceError if it cannot be loaded.
  explicit HostModule(std::string_view binary);
  HostModule(const HostModule&) = delete;
  HostModule& operator=(const HostModule&) = delete;
  ~HostModule();

  /// Runs a grid to its end on the calling thread. `arguments` are the bytes of the kernel's one
  /// parameter. `seed` picks the order of the blocks and threads, on which no result may depend.
  void run(unsigned blocks, unsigned threads, std::span<const std::byte> arguments,
           std::uint64_t seed = 0) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kgen::runtime
