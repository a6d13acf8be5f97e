// What lies behind a Context: state shared by all its streams, and one of those streams.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "runtime/device/backend.hpp"
#include "runtime/launch/launcher.hpp"

namespace kgen::runtime {

/// Counts the bytes that are allocated from a context's pool. Thread-safe.
class MemoryMeter {
 public:
  void add(std::size_t bytes) noexcept {
    const std::size_t now = in_use_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    std::size_t most = peak();
    while (most < now && !peak_.compare_exchange_weak(most, now, std::memory_order_relaxed)) {
    }
  }
  void remove(std::size_t bytes) noexcept { in_use_.fetch_sub(bytes, std::memory_order_relaxed); }

  std::size_t in_use() const noexcept { return in_use_.load(std::memory_order_relaxed); }
  std::size_t peak() const noexcept { return peak_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::size_t> in_use_{0};
  std::atomic<std::size_t> peak_{0};
};

struct ContextState {
  ContextState(const Engine& engine, std::shared_ptr<Backend> device, bool check_operands)
      : backend(std::move(device)), launcher(engine, *backend), checked(check_operands) {}

  std::shared_ptr<Backend> backend;
  Launcher launcher;
  MemoryMeter meter;
  bool checked;
};

class Stream {
 public:
  /// Adopts `native`, or else makes a stream. Work goes into `recording` while that is not null.
  Stream(std::shared_ptr<ContextState> state, std::optional<void*> native,
         Recording* recording = nullptr);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  const std::shared_ptr<ContextState>& state() const noexcept { return state_; }
  void end_recording() noexcept { recording_ = nullptr; }

  /// Comes before anything that lets the caller capture on a queue that `queue` gave.
  void share(const Queue& queue);

  /// Where work goes in the bound context's present epoch.
  Queue queue(ContextEpoch epoch, std::optional<void*> borrowed) {
    if (epoch != epoch_.load(std::memory_order_acquire)) [[unlikely]] {
      if (borrowed) return {*borrowed};
      renew(epoch);
    }
    if (borrowed && *borrowed != native_) return {*borrowed};
    return {native_, &shared_, recording_.load(std::memory_order_relaxed)};
  }

 private:
  void renew(ContextEpoch epoch);

  std::shared_ptr<ContextState> state_;
  const bool owned_;
  void* native_;  // Written only before `epoch_` is.
  std::atomic<ContextEpoch> epoch_{kNoEpoch};
  std::atomic<bool> shared_{false};
  std::atomic<Recording*> recording_;
  std::mutex mutex_;
};

/// One call's hold on a context: it is bound to the thread, and the stream is chosen.
class CallScope {
 public:
  CallScope(Stream& stream, std::optional<void*> borrowed,
            Backend::Revive revive = Backend::Revive::Yes)
      : state_(*stream.state()),
        binding_(*state_.backend, revive),
        queue_(stream.queue(binding_.epoch(), borrowed)) {}

  ContextState& state() const noexcept { return state_; }
  Backend& backend() const noexcept { return *state_.backend; }
  Launcher& launcher() const noexcept { return state_.launcher; }
  const Queue& queue() const noexcept { return queue_; }
  ContextEpoch epoch() const noexcept { return binding_.epoch(); }

  /// Throws InvalidArgument during a capture, which stays valid. `what` names the call.
  void refuse_capture(std::string_view what) const;

  /// From the pool, and metered. Throws OutOfMemory.
  void* allocate(std::size_t bytes) const;
  void free(void* memory, std::size_t bytes) const;

 private:
  ContextState& state_;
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
  bool empty() const noexcept { return blocks_.empty(); }

 private:
  struct Block {
    void* memory;
    std::size_t bytes;
  };

  const CallScope& scope_;
  std::vector<Block> blocks_;
};

}  // namespace kgen::runtime
