// What a context needs from a device. runtime/cuda/ and runtime/host/ each supply one.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kgen/context.hpp"
#include "runtime/device/compiler.hpp"
#include "runtime/device/target.hpp"

namespace kgen::runtime {

/// Names a device context between two resets. A handle from an earlier epoch is dead, and must not
/// even be destroyed.
using ContextEpoch = std::uint64_t;
inline constexpr ContextEpoch kNoEpoch = ~ContextEpoch{0};

/// An image loaded on a device. It is unloaded some time after its last owner lets go, which may
/// happen on any thread, the driver's included.
class Code {
 public:
  struct Function {
    void* handle;
    unsigned max_threads;
  };

  virtual ~Code() = default;
  virtual Function function(const std::string& symbol) const = 0;
};

struct Launch {
  void* function;
  Grid grid;
  void** parameters;
  std::size_t first_parameter_bytes;
  bool dependent_launch;  ///< The kernel waits for the one before it, so it may be started early.
};

/// What a batch collects while it is recorded.
struct Recording {
  std::mutex mutex;
  std::vector<std::shared_ptr<Code>> code;   ///< For a GPU: what the graph uses.
  std::vector<std::function<void()>> steps;  ///< For the host device: the work itself.
};

/// Where one call's work goes.
struct Queue {
  void* stream = nullptr;
  /// Whether the caller knows the stream. Null for one that was only lent for this call.
  const std::atomic<bool>* shared = nullptr;
  Recording* recording = nullptr;

  /// The caller may destroy the stream as soon as the call returns.
  bool borrowed() const noexcept { return shared == nullptr; }
};

/// What an Event holds.
class DeviceEvent {
 public:
  virtual ~DeviceEvent() = default;
  virtual bool done() const = 0;
  virtual void wait() const = 0;
  /// Both markers are done, and of the same kind of device.
  virtual std::chrono::duration<double> since(const DeviceEvent& earlier) const = 0;
  virtual void* native() const noexcept = 0;
  /// Whether a stream that waits for it joins a capture.
  virtual bool captured() const noexcept { return false; }
};

class Backend;

/// What a Batch holds.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual const Backend& backend() const noexcept = 0;
  virtual void replay(const Queue& queue) const = 0;
};

/// Where a buffer's bytes come from.
enum class MemorySource : std::uint8_t { Pool, Pinned, Registered };

/// One device context. Thread-safe. All but the plain accessors must be called within a Binding.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  class Binding;

  /// Whether a binding brings a context back that was reset. Destructors do not.
  enum class Revive : bool { No, Yes };

  virtual ~Backend() = default;

  const DeviceProperties& properties() const noexcept { return properties_; }
  Device device() const noexcept { return properties_.device; }
  Target target() const noexcept { return Target::sm(properties_.architecture); }
  virtual void* native_context() const noexcept = 0;

  virtual void* create_stream() = 0;
  /// Says that the caller knows a stream, and may begin a capture on it. The stream, which is the
  /// caller's or from `create_stream`, stays valid until `drop_stream`.
  virtual void share_stream(void* stream) = 0;
  virtual void drop_stream(void* stream, bool destroy) = 0;
  /// Whether a stream's handle stays valid when its context is reset.
  virtual bool survives_reset(void* stream) const noexcept = 0;

  virtual bool capturing(const Queue& queue) const = 0;
  virtual void synchronize(const Queue& queue) = 0;
  virtual void synchronize_device() {}
  virtual std::shared_ptr<DeviceEvent> mark(const Queue& queue) = 0;
  virtual void wait(const Queue& queue, const DeviceEvent& marker) = 0;
  virtual void call_back(const Queue& queue, std::function<void()> callback) = 0;

  /// Records what `calls` puts on a queue that has a recording.
  virtual std::shared_ptr<Graph> capture(const Queue& queue,
                                         const std::function<void()>& calls) = 0;

  virtual std::shared_ptr<Code> load(const Queue& queue, const Image& image) = 0;
  virtual void launch(const Queue& queue, const std::shared_ptr<Code>& code,
                      const Launch& launch) = 0;
  /// Says that code is being evicted, and so will be again.
  virtual void expect_evictions() noexcept = 0;

  /// Where kernels report a failed check: a word that the host can read, the same for a whole
  /// epoch.
  virtual std::uint32_t* check_flag() = 0;

  /// Each gives null if there is too little memory even after a purge. The queue is not capturing.
  virtual void* allocate(const Queue& queue, std::size_t bytes) = 0;
  virtual void* allocate_pinned(std::size_t bytes) = 0;
  virtual void register_host(void* memory, std::size_t bytes) = 0;
  /// Takes effect after the work on the queue.
  virtual void release(const Queue& queue, MemorySource source, void* memory) = 0;

  /// For pool memory whose stream was lost in a reset. It needs no binding, and the memory goes
  /// back when the context is next used.
  virtual void release_orphan(void* /*memory*/) noexcept {}

  /// Leaves `in_use` and `peak` to the caller.
  virtual MemoryUsage memory_usage() const = 0;
  virtual void purge() = 0;
  virtual Allocation allocation_of(const void* address) const = 0;

  virtual void copy(const Queue& queue, void* target, const void* source, std::size_t bytes) = 0;
  /// `peer` is the native context of the source, another than this one.
  virtual void copy_from_peer(const Queue& queue, void* target, void* peer, const void* source,
                              std::size_t bytes) = 0;
  /// Sets `count` values of `width` bytes: 1, 2 or 4.
  virtual void set(const Queue& queue, void* target, std::uint32_t value, std::size_t width,
                   std::size_t count) = 0;

 protected:
  struct Entry {
    ContextEpoch epoch;
    bool must_leave;
  };

  explicit Backend(DeviceProperties properties) : properties_(std::move(properties)) {}

  virtual Entry enter(Revive revive) = 0;
  virtual void leave() noexcept = 0;

 private:
  DeviceProperties properties_;
};

/// Makes a device context the thread's current one for a scope. Throws if it is out of reach, as
/// after a fork, at exit or once destroyed.
class Backend::Binding {
 public:
  explicit Binding(Backend& backend, Revive revive = Revive::Yes)
      : backend_(backend), entry_(backend.enter(revive)) {}
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding() {
    if (entry_.must_leave) backend_.leave();
  }

  ContextEpoch epoch() const noexcept { return entry_.epoch; }

 private:
  Backend& backend_;
  Entry entry_;
};

/// For destructors: runs `release` within a binding if the handles of that epoch still exist.
template <class Release>
void release_if_alive(Backend& backend, ContextEpoch epoch, Release release) noexcept {
  try {
    const Backend::Binding binding(backend, Backend::Revive::No);
    if (binding.epoch() == epoch) release();
  } catch (...) {
    // What is out of reach, or fails to go, goes with its context or process.
  }
}

std::shared_ptr<Backend> make_host_backend();
std::shared_ptr<Backend> make_cuda_backend(int ordinal, const ContextOptions& options);

}  // namespace kgen::runtime
