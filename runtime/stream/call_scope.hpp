#pragma once

#include <string_view>
#include <vector>

#include "runtime/stream/stream.hpp"

namespace kgen::runtime {

/// For the length of one API call, makes the CUDA context current and picks the stream.
class CallScope {
 public:
  [[gnu::always_inline]] CallScope(Stream& stream, const std::optional<void*>& borrowed,
                                   Backend::Revive revive = Backend::Revive::Yes)
      : state_(*stream.state()),
        binding_(*state_.backend, revive),
        queue_(stream.queue(binding_.epoch(), borrowed)) {}
  explicit CallScope(const Context& context) : CallScope(*context.stream_, context.borrowed_) {}

  DeviceState& state() const noexcept { return state_; }
  Backend& backend() const noexcept { return *state_.backend; }
  const Queue& queue() const noexcept { return queue_; }
  ContextEpoch epoch() const noexcept { return binding_.epoch(); }

  /// Throws InvalidArgument during a capture, which stays valid. `what` names the call.
  void refuse_capture(std::string_view what) const;

  /// From the pool, and metered. Throws OutOfMemory.
  void* allocate(std::size_t bytes) const;
  void free(void* memory, std::size_t bytes) const;
  [[noreturn]] void fail_to_allocate(std::size_t bytes) const;

 private:
  DeviceState& state_;
  Backend::Binding binding_;
  Queue queue_;
};

/// Pool memory that lasts for one call, and for the work that the call queued.
class Temporaries {
 public:
  explicit Temporaries(const CallScope& scope) noexcept : scope_(scope) {}
  Temporaries(const Temporaries&) = delete;
  Temporaries& operator=(const Temporaries&) = delete;
  ~Temporaries();

  void* get(std::size_t bytes);

 private:
  struct Block {
    void* memory;
    std::size_t bytes;
  };

  const CallScope& scope_;
  std::vector<Block> blocks_;
};

/// Uninitialised device memory for the work that one call queues while this lives. Unlike a
/// temporary, it can be had during a capture. Outside one it takes nothing from the heap.
class ScratchMemory {
 public:
  /// Holds null for no bytes. Throws OutOfMemory.
  ScratchMemory(const CallScope& scope, std::size_t bytes);
  ScratchMemory(const ScratchMemory&) = delete;
  ScratchMemory& operator=(const ScratchMemory&) = delete;
  ~ScratchMemory();

  void* data() const noexcept { return block_.memory; }

 private:
  const CallScope& scope_;
  std::size_t bytes_;
  ScratchBlock block_;
};

}  // namespace kgen::runtime
