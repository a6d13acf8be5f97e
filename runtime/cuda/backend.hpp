// The backend of a GPU.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/unloader.hpp"
#include "runtime/device/backend.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime::cuda {

inline CUstream stream_of(const Queue& queue) noexcept {
  return static_cast<CUstream>(queue.stream);
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(int ordinal, const ContextOptions& options);
  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;
  ~CudaBackend() override;

  /// The part of construction that needs a Binding, and the destructor's clean-up if it fails.
  void start();

  const Driver& api() const noexcept { return api_; }
  Unloader& unloader() const noexcept { return *unloader_; }
  ContextEpoch epoch() const noexcept { return epoch_.load(std::memory_order_acquire); }
  void* native_context() const noexcept override { return context_; }

  // Streams, events and graphs: backend.cpp and graph.cpp.
  void* create_stream() override;
  void share_stream(void* stream) override;
  void drop_stream(void* stream, bool destroy) override;
  bool survives_reset(void* stream) const noexcept override;
  void synchronize(const Queue& queue) override;
  void synchronize_device() override;
  std::shared_ptr<DeviceEvent> mark(const Queue& queue) override;
  void wait(const Queue& queue, const DeviceEvent& event) override;
  void call_back(const Queue& queue, std::function<void()> callback) override;
  bool capturing(const Queue& queue) const override {
    // A launch on the legacy stream is never captured.
    return queue.stream != nullptr && api_.capturing(stream_of(queue));
  }
  std::shared_ptr<Graph> capture(const Queue& queue, const std::function<void()>& calls) override;
  /// Keeps a reference for as long as the graph that the queue is capturing may run.
  void give_to_graph(const Queue& queue, std::shared_ptr<void> object);

  // Memory: memory.cpp.
  void* allocate(const Queue& queue, std::size_t bytes) override;
  void* allocate_pinned(std::size_t bytes) override;
  void register_host(void* memory, std::size_t bytes) override;
  void release(const Queue& queue, MemorySource source, void* memory) override;
  void release_orphan(void* memory) noexcept override;
  ScratchBlock allocate_scratch(const Queue& queue, std::size_t bytes) override;
  void release_scratch(const Queue& queue, void* memory) noexcept override;
  bool pool_survives_reset() const noexcept override { return pool_ != nullptr; }
  MemoryUsage memory_usage() const override;
  void purge() override;
  Allocation allocation_of(const void* address) const override;
  void copy(const Queue& queue, void* target, const void* source, std::size_t bytes) override;
  void copy_from_peer(const Queue& queue, void* target, void* peer, const void* source,
                      std::size_t bytes) override;
  void set(const Queue& queue, void* target, std::uint32_t value, std::size_t width,
           std::size_t count) override;

  // Code: code.cpp.
  std::shared_ptr<Code> load(const Queue& queue, const Image& image) override;
  void launch(const Queue& queue, const std::shared_ptr<Code>& code, const Launch& launch) override;
  void expect_evictions() noexcept override { unloader_->expect_evictions(); }
  std::uint32_t* check_flag() override;
  /// Keeps code loaded for as long as the graph that the queue is capturing may run.
  void keep_for_capture(const Queue& queue, const std::shared_ptr<Code>& code);
  /// Keeps code loaded until what was just put on the queue has run.
  void keep_for_queue(const Queue& queue, std::span<const std::shared_ptr<Code>> code);

 private:
  /// Callbacks that have run. The driver's thread must not destroy them, since the destructors of
  /// what they captured may call CUDA.
  struct FinishedCallbacks {
    Mutex mutex;
    std::vector<std::function<void()>> callbacks;
  };

  /// Memory that could not be freed at once: its stream was capturing or had been destroyed, or its
  /// last owner was a graph.
  struct DeferredRelease {
    std::optional<CUstream> stream;  // Empty if no work uses it any more, and any stream will do.
    MemorySource source;
    void* memory;
    ContextEpoch epoch;
  };

  /// Graphs refer to this, and may outlive the backend. The driver's thread takes its lock, which
  /// is therefore never held across a driver call.
  struct DeferredReleases {
    void add(const DeferredRelease& release) noexcept;

    Mutex mutex;
    std::vector<DeferredRelease> entries;
    std::atomic<bool> any{false};
  };

  Entry enter(Revive revive) override;
  void leave() noexcept override;
  ContextEpoch update_epoch(Revive revive);

  void create_pool();
  void trim_pool();
  CUresult try_allocate(CUstream stream, std::size_t bytes, CUdeviceptr& address);
  /// Memory that is freed some time after its last reference is dropped, on any thread.
  std::shared_ptr<void> allocate_for_graph(std::size_t bytes);
  void release_now(CUstream stream, MemorySource source, void* memory);
  /// Frees what was deferred on one stream or, when the device is idle, on all of them.
  void release_deferred(std::optional<CUstream> stream);
  void destroy_finished_callbacks();
  CUmodule load_module(const Image& image);

  const Driver& api_;
  const bool adopted_;
  const bool dependent_launch_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUmemoryPool pool_ = nullptr;  // Null if the GPU has no pools. It survives a reset.
  std::atomic<ContextEpoch> epoch_{kNoEpoch};
  std::shared_ptr<Unloader> unloader_;
  std::shared_ptr<FinishedCallbacks> finished_ = std::make_shared<FinishedCallbacks>();
  std::shared_ptr<DeferredReleases> deferred_ = std::make_shared<DeferredReleases>();

  mutable Mutex mutex_;
  int retains_ = 0;
  std::uint32_t* check_flag_ = nullptr;
  std::unordered_map<void*, std::size_t> plain_allocations_;  // Their sizes, if there is no pool.
};

}  // namespace kgen::runtime::cuda
