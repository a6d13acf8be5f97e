#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kgen/device.hpp"
#include "kgen/elementwise.hpp"
#include "kgen/engine.hpp"
#include "kgen/export.h"
#include "kgen/handles.hpp"
#include "kgen/list.hpp"
#include "kgen/memory.hpp"
#include "kgen/operand.hpp"

namespace kgen {

namespace runtime {
class CallScope;
}

struct DeviceProperties {
  Device device = Device::host();
  std::string name;
  int architecture = 0;    ///< 90 for sm_90; 0 on the host device.
  int driver_version = 0;  ///< The newest CUDA that the driver supports: 12020 for 12.2.
  int multiprocessors = 1;
  int max_threads_per_block = 0;
  std::size_t shared_bytes_per_block = 0;
  std::size_t l2_bytes = 0;
  std::size_t memory_bytes = 0;
};

/// The GPUs, by ordinal: none if there is no driver. This starts CUDA, so call it after any fork.
KGEN_API std::vector<DeviceProperties> gpus();

/// The calling thread's current CUcontext if that is on the GPU, else null. A binding adopts it to
/// stay in order with a framework that has made a green context current. This starts CUDA.
KGEN_API void* current_native_context(Device gpu);

/// The operands of one tensor in a multi-tensor call.
struct OperandSet {
  std::vector<Input> inputs;
  std::vector<View> outputs;
};

struct ContextOptions {
  /// A CUcontext to adopt instead of the device's primary context. It is never destroyed.
  void* native_context = nullptr;
  /// A CUstream to adopt instead of making one; a null one is the legacy stream. It is never
  /// destroyed, and must outlive the context and its handles.
  std::optional<void*> native_stream{};
  /// Asks the driver about every operand, and refuses one that leaves its allocation or does not
  /// live where its view says.
  bool checked = false;
  /// On sm_90 and later, uses programmatic dependent launch: a kernel may start while the one
  /// before it ends. KGEN_DEPENDENT_LAUNCH=0 turns it off too.
  bool dependent_launch = true;
};

/// A device and a stream of work on it. Calls queue work in order and return; the host device does
/// the work at once. Copies of a context share everything, and `on` and `with_new_stream` share
/// everything but the stream. Any thread may use one; the thread's current CUDA context is left as
/// it was found.
class KGEN_API Context {
 public:
  /// Throws Unavailable if there is no such device. The context keeps the engine's state alive.
  Context(const Engine& engine, Device device, const ContextOptions& options = {});

  Device device() const noexcept;
  const DeviceProperties& properties() const noexcept;

  /// The CUcontext and CUstream, for queueing other libraries' work. Null on the host device.
  void* native_context() const;
  void* native_stream() const;

  // Kernels. Bad operands throw InvalidArgument, and bad code CompileError, with nothing written.

  void run(const Elementwise& operation, List<Input> inputs, List<View> outputs) const;

  /// Applies an operation to many sets of operands in a few launches. No set may write what another
  /// reads or writes.
  void run_many(const Elementwise& operation, List<OperandSet> sets) const;

  /// Broadcasts and casts. On a GPU one side may be ordinary host memory, and the call then waits.
  void copy(const View& target, const View& source) const;

  /// Pairs the elements of two shapes in row-major order.
  void reshape_copy(const View& target, const View& source) const;
  void fill(const View& target, const Scalar& value) const;

  /// Loads the kernels of a manifest or bundle onto the device. Loading code makes a GPU finish its
  /// queued work first, so a server does this at start-up.
  void preload(const std::string& path) const;

  /// The same for a bundle in memory, which is also added to the engine.
  void preload_bundle(const Bundle& bundle) const;

  /// Plans a call and loads its kernel, but runs nothing. The views' pointers may be null.
  Prepared prepare(const Elementwise& operation, List<Input> inputs, List<View> outputs) const;

  /// Runs a prepared call on other pointers and scalars, in the same kinds of memory as the
  /// prepared ones.
  void run(const Prepared& call, List<Argument> inputs, List<void*> outputs) const;

  /// Records, and does not run, what `calls` queues on the context that it is passed. Calls that
  /// wait, allocate or need a temporary for overlapping operands are refused there.
  Batch record(const std::function<void(const Context&)>& calls) const;
  void run(const Batch& batch) const;

  /// Compiles CUDA source through the engine's caches and loads it. GPUs only.
  Module compile(std::string_view source, bool fast_math = false) const;

  /// Throws InvalidArgument if the arguments' number, sizes or kinds do not fit the function.
  void launch(const Module& module, std::string_view function, const Grid& grid,
              List<Argument> arguments) const;

  /// Launches at least `elements` threads along x, or nothing if there are no elements.
  void launch(const Module& module, std::string_view function, std::int64_t elements,
              List<Argument> arguments) const;

  // Streams and events.

  /// This context on the caller's CUstream, as in `gpu.on(stream).run(...)`. It costs no
  /// allocation. The stream must outlive the result and the buffers allocated through it.
  Context on(void* native_stream) const noexcept;
  Context with_new_stream() const;

  /// Waits for this stream. Throws CheckFailed, once, if a `kgen_check` has failed on any of this
  /// context's streams.
  void synchronize() const;

  /// The same, but waits for every stream of the CUDA context, none of which may be capturing.
  void synchronize_device() const;

  /// Whether work queued now would go into a graph or batch, and not run.
  bool capturing() const;

  Event record_event() const;

  /// Makes later work on this stream wait for an event of any context.
  void wait(const Event& event) const;

  /// Calls `callback` once the work queued so far has ended; later work waits for it. It may run on
  /// the driver's thread, so it must not use kgen or CUDA. An exception from it is dropped. It is
  /// never called if a kernel has faulted.
  void when_done(std::function<void()> callback) const;

  // Memory. A failed allocation throws OutOfMemory. Before that, `allocate` waits for this
  // stream, gives back the pool's idle memory and tries once more.

  /// From this context's pool, in stream order, aligned to 256 bytes and not initialised.
  Buffer allocate(std::size_t bytes) const;
  Buffer allocate_pinned(std::size_t bytes) const;

  /// Pins the caller's host memory for as long as the buffer lives.
  Buffer register_host(void* memory, std::size_t bytes) const;

  MemoryUsage memory_usage() const;

  /// Whether `allocate` is likely to succeed now.
  bool would_fit(std::size_t bytes) const;

  /// Waits for the whole device, then gives back the pool's idle memory and unloads evicted code.
  /// No stream of the device may be capturing.
  void purge() const;

  Allocation allocation_of(const void* address) const;

  /// Copies between host and device memory in any direction. The ranges must not overlap.
  void copy_bytes(void* target, const void* source, std::size_t bytes) const;
  void copy_bytes_async(void* target, const void* source, std::size_t bytes) const;

  /// Copies from another context's memory, in order with the work on both streams.
  void copy_from_peer(void* target, const Context& peer, const void* source,
                      std::size_t bytes) const;
  void copy_from_peer_async(void* target, const Context& peer, const void* source,
                            std::size_t bytes) const;

  /// Queues setting `count` values.
  void memset8(void* target, std::uint8_t value, std::size_t count) const;
  void memset16(void* target, std::uint16_t value, std::size_t count) const;
  void memset32(void* target, std::uint32_t value, std::size_t count) const;

 private:
  friend class Buffer;
  friend class runtime::CallScope;
  Context(std::shared_ptr<runtime::Stream> stream, std::optional<void*> borrowed) noexcept
      : stream_(std::move(stream)), borrowed_(borrowed) {}

  std::shared_ptr<runtime::Stream> stream_;
  std::optional<void*> borrowed_;  // The stream given to `on`, which takes the work instead.
};

}  // namespace kgen
