#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace kgen::runtime {

// These two are declared in templates/host/cuda_runtime.hpp as well.
struct HostThreadState {
  unsigned thread, block, threads, blocks;
  void (*barrier)(void* context);
  void* barrier_context;
};

struct HostKernel {
  HostThreadState* state;
  void* parameter;
  std::size_t parameter_size;
  void (*run_thread)();
  bool uses_barriers;
};

/// One loaded copy of a kernel. Its indices and shared memory are globals, so it serves one grid at
/// a time.
class KernelCopy {
 public:
  /// Throws DeviceError.
  explicit KernelCopy(std::string_view binary);

  const HostKernel& kernel() const noexcept { return *kernel_; }

 private:
  struct Unload {
    void operator()(void* library) const noexcept;
  };

  std::unique_ptr<void, Unload> library_;
  const HostKernel* kernel_ = nullptr;
};

}  // namespace kgen::runtime
