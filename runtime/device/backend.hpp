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
#include "kgen/error.hpp"
#include "runtime/device/compiler.hpp"
#include "runtime/device/target.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// Identifies a CUDA context between two resets. A handle from an earlier epoch is invalid, and
/// must not even be destroyed.
using ContextEpoch = std::uint64_t;
inline constexpr ContextEpoch kNoEpoch = ~ContextEpoch{0};

/// A loaded module. It is unloaded some time after its last reference is dropped, which may happen
/// on any thread, the driver's included.
class Code {
 public:
  struct Function {
    void* handle;
    unsigned max_threads;
  };

  virtual ~Code() = default;
  virtual Function function(const std::string& symbol) const = 0;
};

/// The driver cannot load this code on this GPU, though it may load another compiler's.
class ImageRefused : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

struct Launch {
  void* function;
  Grid grid;
  void** parameters;
  std::size_t first_parameter_bytes;  ///< For the host device, whose kernels take one parameter.
  bool dependent_launch;              ///< The kernel executes `griddepcontrol.wait`.
};

/// What a batch collects while it is recorded.
struct Recording {
  Mutex mutex;
  std::vector<std::shared_ptr<Code>> code;     ///< For a GPU: the modules that the graph uses.
  std::vector<std::function<void()>> steps;    ///< For the host device: the work itself.
  std::vector<std::shared_ptr<void>> scratch;  ///< For a GPU: memory that the graph uses.
};

/// The stream that one call's work goes to.
struct Queue {
  void* stream = nullptr;
  /// Whether the caller has the stream's handle too. Null for a borrowed stream.
  const std::atomic<bool>* shared = nullptr;
  Recording* recording = nullptr;

  /// The stream came from `Context::on`, and may be destroyed as soon as the call returns.
  bool borrowed() const noexcept { return shared == nullptr; }
};

/// The implementation of an Event.
class DeviceEvent {
 public:
  virtual ~DeviceEvent() = default;
  virtual bool done() const = 0;
  virtual void wait() const = 0;
  /// Both events must be done, and of the same kind of device.
  virtual std::chrono::duration<double> since(const DeviceEvent& earlier) const = 0;
  virtual void* native() const noexcept = 0;
  /// Whether it was recorded in a graph capture, which a stream that waits for it then joins.
  virtual bool captured() const noexcept { return false; }
};

class Backend;

/// The implementation of a Batch.
class Graph {
 public:
  virtual ~Graph() = default;
  virtual const Backend& backend() const noexcept = 0;
  virtual void replay(const Queue& queue) const = 0;
};

enum class MemorySource : std::uint8_t { Pool, Pinned, Registered };

struct ScratchBlock {
  void* memory = nullptr;
  bool must_release = false;  ///< False if the graph being captured has taken ownership.
};

/// One device context. Thread-safe. Apart from the accessors, its methods need a Binding.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  class Binding;

  /// Whether a Binding retains the primary context again after a reset. Destructors do not.
  enum class Revive : bool { No, Yes };

  virtual ~Backend() = default;

  const DeviceProperties& properties() const noexcept { return properties_; }
  Device device() const noexcept { return properties_.device; }
  Target target() const noexcept { return Target::sm(properties_.architecture); }
  virtual void* native_context() const noexcept = 0;

  // Streams, events and graphs.

  virtual void* create_stream() = 0;
  /// Notes that the caller has a stream's handle, and so may begin a capture on it at any time. The
  /// stream, adopted or from `create_stream`, must stay valid until `drop_stream`.
  virtual void share_stream(void* stream) = 0;
  virtual void drop_stream(void* stream, bool destroy) = 0;
  /// Whether a stream's handle stays valid when its context is reset.
  virtual bool survives_reset(void* stream) const noexcept = 0;
  virtual void synchronize(const Queue& queue) = 0;
  virtual void synchronize_device() {}
  /// Records an event.
  virtual std::shared_ptr<DeviceEvent> mark(const Queue& queue) = 0;
  virtual void wait(const Queue& queue, const DeviceEvent& event) = 0;
  virtual void call_back(const Queue& queue, std::function<void()> callback) = 0;
  virtual bool capturing(const Queue& queue) const = 0;
  /// Captures the work that `calls` puts on the queue, which must have a recording.
  virtual std::shared_ptr<Graph> capture(const Queue& queue,
                                         const std::function<void()>& calls) = 0;

  // Memory. An allocation returns null if there is too little, even after trimming the pool.

  /// In stream order. The queue must not be capturing.
  virtual void* allocate(const Queue& queue, std::size_t bytes) = 0;
  virtual void* allocate_pinned(std::size_t bytes) = 0;
  virtual void register_host(void* memory, std::size_t bytes) = 0;
  /// Frees the memory once the work on the queue has ended.
  virtual void release(const Queue& queue, MemorySource source, void* memory) = 0;
  /// Frees pool memory whose stream a reset destroyed, at the context's next use. Needs no Binding.
  virtual void release_orphan(void* /*memory*/) noexcept {}
  /// Memory for one call's work, which may be captured. It is released within the same call.
  virtual ScratchBlock allocate_scratch(const Queue& queue, std::size_t bytes) = 0;
  virtual void release_scratch(const Queue& queue, void* memory) noexcept = 0;
  /// False on a GPU without memory pools, whose allocations are lost in a reset.
  virtual bool pool_survives_reset() const noexcept { return true; }
  /// Does not fill in `in_use` and `peak`.
  virtual MemoryUsage memory_usage() const = 0;
  virtual void purge() = 0;
  virtual Allocation allocation_of(const void* address) const = 0;
  virtual void copy(const Queue& queue, void* target, const void* source, std::size_t bytes) = 0;
  /// `peer` is the native context that owns the source, and differs from this one.
  virtual void copy_from_peer(const Queue& queue, void* target, void* /*peer*/, const void* source,
                              std::size_t bytes) {
    copy(queue, target, source, bytes);
  }
  /// Sets `count` values of `width` bytes: 1, 2 or 4.
  virtual void set(const Queue& queue, void* target, std::uint32_t value, std::size_t width,
                   std::size_t count) = 0;

  // Code.

  /// Throws ImageRefused, among others.
  virtual std::shared_ptr<Code> load(const Queue& queue, const Image& image) = 0;
  virtual void launch(const Queue& queue, const std::shared_ptr<Code>& code,
                      const Launch& launch) = 0;
  /// Notes that kernels have begun to be evicted, so launches must be tracked from now on.
  virtual void expect_evictions() noexcept = 0;
  /// The host-visible word in which kernels report a failed `kgen_check`. Fixed for an epoch.
  virtual std::uint32_t* check_flag() = 0;

 protected:
  struct Entry {
    ContextEpoch epoch;
    bool must_leave;  ///< The context was pushed, and must be popped.
  };

  explicit Backend(DeviceProperties properties) : properties_(std::move(properties)) {}

  virtual Entry enter(Revive revive) = 0;
  virtual void leave() noexcept = 0;

 private:
  DeviceProperties properties_;
};

/// Makes a device context the thread's current one for a scope. Throws if it cannot be used:
/// after a fork, at exit, or once it is destroyed.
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

/// For destructors: runs `release` within a Binding, unless the context was reset since `epoch`.
template <class Release>
void release_if_alive(Backend& backend, ContextEpoch epoch, Release release) noexcept {
  try {
    const Backend::Binding binding(backend, Backend::Revive::No);
    if (binding.epoch() == epoch) release();
  } catch (...) {
    // What cannot be released now is freed with its context or process.
  }
}

std::shared_ptr<Backend> make_host_backend();
std::shared_ptr<Backend> make_cuda_backend(int ordinal, const ContextOptions& options);

}  // namespace kgen::runtime
