// The host device. It runs each call synchronously, so its streams are all alike and always idle.
#include "runtime/device/backend.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fstream>
#include <map>
#include <new>

#include "runtime/host/module.hpp"
#include "support/fail.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {
namespace {

constexpr std::align_val_t kHostAlignment{256};

DeviceProperties host_properties() {
  DeviceProperties properties;
  properties.name = "host";
  properties.max_threads_per_block = kHostMaxThreads;
  properties.memory_bytes =
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return properties;
}

/// Unlike the count of free pages, this includes the page cache that could be reclaimed.
std::size_t available_host_bytes() {
  std::ifstream table("/proc/meminfo");
  for (std::string line; std::getline(table, line);) {
    constexpr std::string_view kKey = "MemAvailable:";
    if (line.starts_with(kKey)) return std::stoull(line.substr(kKey.size())) * 1024;
  }
  return static_cast<std::size_t>(sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

void free_block(void* memory) noexcept {
  ::operator delete(memory, kHostAlignment);
}

void do_or_record(const Queue& queue, std::function<void()> step) {
  if (queue.recording == nullptr) return step();
  const std::lock_guard lock(queue.recording->mutex);
  queue.recording->steps.push_back(std::move(step));
}

class HostEvent final : public DeviceEvent {
 public:
  bool done() const override { return true; }
  void wait() const override {}
  std::chrono::duration<double> since(const DeviceEvent& earlier) const override {
    return time_ - static_cast<const HostEvent&>(earlier).time_;
  }
  void* native() const noexcept override { return nullptr; }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

class HostGraph final : public Graph {
 public:
  HostGraph(std::shared_ptr<Backend> backend, std::vector<std::function<void()>> steps)
      : backend_(std::move(backend)), steps_(std::move(steps)) {}

  const Backend& backend() const noexcept override { return *backend_; }
  void replay(const Queue& queue) const override {
    for (const auto& step : steps_) do_or_record(queue, step);
  }

 private:
  std::shared_ptr<Backend> backend_;
  std::vector<std::function<void()>> steps_;
};

class HostBackend final : public Backend {
 public:
  HostBackend() : Backend(host_properties()) {}

  void* native_context() const noexcept override { return nullptr; }
  void* create_stream() override { return nullptr; }
  void share_stream(void* /*stream*/) override {}
  void drop_stream(void* /*stream*/, bool /*destroy*/) override {}
  bool survives_reset(void* /*stream*/) const noexcept override { return true; }

  bool capturing(const Queue& queue) const override { return queue.recording != nullptr; }
  void synchronize(const Queue& /*queue*/) override {}
  std::shared_ptr<DeviceEvent> mark(const Queue& /*queue*/) override {
    return std::make_shared<HostEvent>();
  }
  void wait(const Queue& /*queue*/, const DeviceEvent& event) override { event.wait(); }
  void call_back(const Queue& /*queue*/, std::function<void()> callback) override { callback(); }

  std::shared_ptr<Graph> capture(const Queue& queue, const std::function<void()>& calls) override {
    calls();
    return std::make_shared<HostGraph>(shared_from_this(), std::move(queue.recording->steps));
  }

  std::shared_ptr<Code> load(const Queue& /*queue*/, const Image& image) override {
    return std::make_shared<HostModule>(image.binary);
  }

  void launch(const Queue& queue, const std::shared_ptr<Code>& code,
              const Launch& launch) override {
    const std::span arguments(static_cast<const std::byte*>(launch.parameters[0]),
                              launch.first_parameter_bytes);
    // Each launch runs its threads in another order, so that a race shows.
    const auto run = [grid = launch.grid, seed = launches_++](const Code& loaded,
                                                              std::span<const std::byte> bytes) {
      static_cast<const HostModule&>(loaded).run(grid.blocks.x, grid.threads.x, bytes, seed);
    };
    if (queue.recording == nullptr) return run(*code, arguments);
    do_or_record(queue, [run, code, bytes = std::vector(arguments.begin(), arguments.end())] {
      run(*code, bytes);
    });
  }

  void expect_evictions() noexcept override {}
  std::uint32_t* check_flag() override { return &check_flag_; }

  void* allocate(const Queue& /*queue*/, std::size_t bytes) override {
    return allocate_block(bytes, MemorySource::Pool);
  }
  void* allocate_pinned(std::size_t bytes) override {
    return allocate_block(bytes, MemorySource::Pinned);
  }

  void register_host(void* memory, std::size_t bytes) override {
    const std::lock_guard lock(mutex_);
    if (!blocks_.try_emplace(memory, Block{bytes, MemorySource::Registered}).second) {
      fail("register_host: the {} bytes at {} are already pinned or belong to a buffer", bytes,
           memory);
    }
  }

  void release(const Queue& /*queue*/, MemorySource source, void* memory) override {
    const std::lock_guard lock(mutex_);
    if (source == MemorySource::Pool) reserved_ -= blocks_.at(memory).size;
    blocks_.erase(memory);
    if (source != MemorySource::Registered) free_block(memory);
  }

  ScratchBlock allocate_scratch(const Queue& queue, std::size_t bytes) override {
    if (bytes > properties().memory_bytes) return {};
    void* const memory = ::operator new(bytes, kHostAlignment, std::nothrow);
    if (memory == nullptr || queue.recording == nullptr) return {memory, memory != nullptr};
    // A step that does nothing owns it, and is copied into any batch that replays this one.
    do_or_record(queue, [owner = std::shared_ptr<void>(memory, free_block)] {});
    return {memory, false};
  }
  void release_scratch(const Queue& /*queue*/, void* memory) noexcept override {
    free_block(memory);
  }

  MemoryUsage memory_usage() const override {
    MemoryUsage usage;
    usage.device_free = available_host_bytes();
    usage.device_total = properties().memory_bytes;
    const std::lock_guard lock(mutex_);
    usage.reserved = reserved_;
    return usage;
  }

  void purge() override {}

  Allocation allocation_of(const void* address) const override {
    const std::lock_guard lock(mutex_);
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return {};
    const auto& [base, block] = *std::prev(after);
    if (std::greater_equal<const void*>()(address, static_cast<std::byte*>(base) + block.size)) {
      return {};
    }
    const MemoryKind kind =
        block.source == MemorySource::Pool ? MemoryKind::Host : MemoryKind::Pinned;
    return {{Device::host(), kind}, base, block.size};
  }

  void copy(const Queue& queue, void* target, const void* source, std::size_t bytes) override {
    do_or_record(queue, [=] { std::memcpy(target, source, bytes); });
  }

  void set(const Queue& queue, void* target, std::uint32_t value, std::size_t width,
           std::size_t count) override {
    do_or_record(queue, [=] {
      if (width == 1) std::memset(target, static_cast<int>(value), count);
      if (width == 2) {
        std::fill_n(static_cast<std::uint16_t*>(target), count, static_cast<std::uint16_t>(value));
      }
      if (width == 4) std::fill_n(static_cast<std::uint32_t*>(target), count, value);
    });
  }

 private:
  struct Block {
    std::size_t size;
    MemorySource source;
  };

  Entry enter(Revive /*revive*/) override { return {0, false}; }
  void leave() noexcept override {}

  void* allocate_block(std::size_t bytes, MemorySource source) {
    // Linux would overcommit, and kill the process when the memory is touched.
    if (bytes > properties().memory_bytes) return nullptr;
    void* const memory = ::operator new(bytes, kHostAlignment, std::nothrow);
    if (memory == nullptr) return nullptr;
    const std::lock_guard lock(mutex_);
    blocks_[memory] = {bytes, source};
    if (source == MemorySource::Pool) reserved_ += bytes;
    return memory;
  }

  std::atomic<std::uint64_t> launches_{0};
  std::uint32_t check_flag_ = 0;
  mutable Mutex mutex_;
  std::map<void*, Block, std::less<>> blocks_;
  std::size_t reserved_ = 0;
};

}  // namespace

std::shared_ptr<Backend> make_host_backend() {
  return std::make_shared<HostBackend>();
}

}  // namespace kgen::runtime
