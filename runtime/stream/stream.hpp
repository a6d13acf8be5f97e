// What lies behind a Context: state shared by all its streams, and one of those streams.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/device/backend.hpp"
#include "support/lifecycle.hpp"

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

/// What all the streams of a context share.
struct DeviceState {
  std::shared_ptr<Backend> backend;
  bool checked;
  MemoryMeter meter{};
};

class Stream {
 public:
  /// Adopts `native`, or else makes a stream. Work goes into `recording` while that is not null.
  Stream(std::shared_ptr<DeviceState> state, std::optional<void*> native,
         Recording* recording = nullptr);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  const std::shared_ptr<DeviceState>& state() const noexcept { return state_; }
  void end_recording() noexcept { recording_ = nullptr; }

  /// Must precede anything that would let the caller begin a capture on the queue.
  void share(const Queue& queue);

  /// Where work goes in that epoch. After a context reset, this makes a new stream.
  Queue queue(ContextEpoch epoch, std::optional<void*> borrowed) {
    if (epoch != epoch_.load(std::memory_order_acquire)) [[unlikely]] {
      if (borrowed) return {*borrowed};
      recreate(epoch);
    }
    if (borrowed && *borrowed != native_) return {*borrowed};
    return {native_, &shared_, recording_.load(std::memory_order_relaxed)};
  }

 private:
  void recreate(ContextEpoch epoch);

  std::shared_ptr<DeviceState> state_;
  const bool owned_;
  void* native_;  // Written only before `epoch_` is.
  std::atomic<ContextEpoch> epoch_{kNoEpoch};
  std::atomic<bool> shared_{false};
  std::atomic<Recording*> recording_;
  Mutex mutex_;
};

}  // namespace kgen::runtime
