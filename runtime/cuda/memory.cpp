// A GPU's memory and transfers.
#include <algorithm>
#include <array>
#include <limits>

#include "runtime/cuda/backend.hpp"
#include "support/fail.hpp"

namespace kgen::runtime::cuda {
namespace {

CUdeviceptr device_address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace

void CudaBackend::create_pool() {
  constexpr std::string_view kDoing = "making a memory pool";
  if (api_.attribute(device_, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return;

  const RelaxedCapture relaxed(api_);
  CUmemPoolProps wanted{};
  wanted.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  wanted.location.id = device().ordinal();
  api_.check(api_.MemPoolCreate(&pool_, &wanted), kDoing);
  // By default a pool returns its unused memory to the system at every synchronisation.
  cuuint64_t keep = std::numeric_limits<cuuint64_t>::max();
  api_.check(api_.MemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep), kDoing);
}

void CudaBackend::trim_pool() {
  if (pool_ != nullptr) api_.check(api_.MemPoolTrimTo(pool_, 0), "trimming the memory pool");
}

CUresult CudaBackend::try_allocate(CUstream stream, std::size_t bytes, CUdeviceptr& address) {
  if (pool_ != nullptr) return api_.MemAllocFromPoolAsync(&address, bytes, pool_, stream);
  const CUresult result = api_.MemAlloc(&address, bytes);
  const std::lock_guard lock(mutex_);
  if (result == CUDA_SUCCESS) plain_allocations_[reinterpret_cast<void*>(address)] = bytes;
  return result;
}

void* CudaBackend::allocate(const Queue& queue, std::size_t bytes) {
  if (bytes > properties().memory_bytes) return nullptr;
  const RelaxedCapture relaxed(api_);
  release_deferred(stream_of(queue));
  CUdeviceptr address = 0;
  CUresult result = try_allocate(stream_of(queue), bytes, address);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) [[unlikely]] {
    // Only this stream is waited for, since another one may be capturing.
    synchronize(queue);
    trim_pool();
    result = try_allocate(stream_of(queue), bytes, address);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  }
  api_.check(result, "allocating");
  return reinterpret_cast<void*>(address);
}

ScratchBlock CudaBackend::allocate_scratch(const Queue& queue, std::size_t bytes) {
  if (!capturing(queue)) [[likely]] {
    void* const memory = allocate(queue, bytes);
    return {memory, memory != nullptr};
  }
  if (bytes > properties().memory_bytes) return {};
  const RelaxedCapture relaxed(api_);
  // A graph with allocation nodes cannot be the child of another, which a batch must be able to be.
  if (queue.recording != nullptr || pool_ == nullptr) {
    const std::shared_ptr<void> memory = allocate_for_graph(bytes);
    if (memory != nullptr) give_to_graph(queue, memory);
    return {memory.get(), false};
  }
  CUdeviceptr address = 0;
  const CUresult result = try_allocate(stream_of(queue), bytes, address);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return {};
  api_.check(result, "adding an allocation to the graph being captured");
  return {reinterpret_cast<void*>(address), true};
}

void CudaBackend::release_scratch(const Queue& queue, void* memory) noexcept {
  const RelaxedCapture relaxed(api_);
  release_now(stream_of(queue), MemorySource::Pool, memory);
}

std::shared_ptr<void> CudaBackend::allocate_for_graph(std::size_t bytes) {
  CUstream handle = nullptr;
  api_.check(api_.StreamCreate(&handle, CU_STREAM_NON_BLOCKING), "making a stream");
  const std::unique_ptr<CUstream_st, decltype(api_.StreamDestroy)> stream(handle,
                                                                          api_.StreamDestroy);
  void* const memory = allocate({handle}, bytes);
  if (memory == nullptr) return nullptr;
  const auto release = [deferred = deferred_, epoch = epoch()](void* owned) {
    deferred->add({std::nullopt, MemorySource::Pool, owned, epoch});
  };
  std::shared_ptr<void> owner(memory, release);
  // The graph may be launched on any stream, so the allocation must be complete.
  api_.check(api_.StreamSynchronize(handle), "allocating");
  return owner;
}

void* CudaBackend::allocate_pinned(std::size_t bytes) {
  const RelaxedCapture relaxed(api_);
  void* memory = nullptr;
  const CUresult result =
      api_.MemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  api_.check(result, "allocating pinned memory");
  return memory;
}

std::uint32_t* CudaBackend::check_flag() {
  const std::lock_guard lock(mutex_);
  if (check_flag_ == nullptr) {
    check_flag_ = static_cast<std::uint32_t*>(allocate_pinned(sizeof *check_flag_));
    if (check_flag_ == nullptr)
      fail<OutOfMemory>("there is no pinned memory for kgen_check's flag");
    *check_flag_ = 0;
  }
  return check_flag_;
}

void CudaBackend::register_host(void* memory, std::size_t bytes) {
  if (api_.attribute(device_, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) == 0) {
    fail<Unavailable>(
        "register_host: on this system {} cannot reach registered memory at its host address; use "
        "allocate_pinned",
        properties().name);
  }
  const RelaxedCapture relaxed(api_);
  const CUresult result = api_.MemHostRegister(
      memory, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED || result == CUDA_ERROR_INVALID_VALUE) {
    fail("register_host: the {} bytes at {} are already pinned, or are not writable host memory",
         bytes, memory);
  }
  api_.check(result, "registering host memory");
}

void CudaBackend::release(const Queue& queue, MemorySource source, void* memory) {
  if (api_.capturing(stream_of(queue))) [[unlikely]] {
    return deferred_->add({stream_of(queue), source, memory, epoch()});
  }
  const RelaxedCapture relaxed(api_);
  release_now(stream_of(queue), source, memory);
}

void CudaBackend::release_orphan(void* memory) noexcept {
  if (pool_ != nullptr) deferred_->add({std::nullopt, MemorySource::Pool, memory, epoch()});
}

void CudaBackend::DeferredReleases::add(const DeferredRelease& release) noexcept try {
  const std::lock_guard lock(mutex);
  entries.push_back(release);
  any = true;
} catch (const std::bad_alloc&) {
  // It stays allocated.
}

void CudaBackend::release_now(CUstream stream, MemorySource source, void* memory) {
  if (source == MemorySource::Pool && pool_ != nullptr) {
    api_.MemFreeAsync(device_address(memory), stream);
    return;
  }
  api_.StreamSynchronize(stream);
  if (source != MemorySource::Pool) {
    (source == MemorySource::Pinned ? api_.MemFreeHost : api_.MemHostUnregister)(memory);
    return;
  }
  std::unique_lock lock(mutex_);
  plain_allocations_.erase(memory);
  lock.unlock();
  api_.MemFree(device_address(memory));
}

void CudaBackend::release_deferred(std::optional<CUstream> stream) {
  if (!deferred_->any.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(deferred_->mutex);
  std::vector<DeferredRelease>& entries = deferred_->entries;
  const auto first =
      std::partition(entries.begin(), entries.end(), [&](const DeferredRelease& entry) {
        return stream && entry.stream && entry.stream != stream && entry.epoch == epoch();
      });
  const std::vector<DeferredRelease> due(first, entries.end());
  entries.erase(first, entries.end());
  deferred_->any = !entries.empty();
  lock.unlock();
  for (const DeferredRelease& entry : due) {
    // A reset has ended the work on all memory, and freed what was not from a pool.
    if (entry.epoch != epoch() && (entry.source != MemorySource::Pool || pool_ == nullptr))
      continue;
    // When the device is idle any stream will do, and the original one may have been destroyed.
    release_now(stream.value_or(CU_STREAM_PER_THREAD), entry.source, entry.memory);
  }
}

MemoryUsage CudaBackend::memory_usage() const {
  constexpr std::string_view kDoing = "reading memory statistics";
  const RelaxedCapture relaxed(api_);
  MemoryUsage usage;
  api_.check(api_.MemGetInfo(&usage.device_free, &usage.device_total), kDoing);
  if (pool_ != nullptr) {
    cuuint64_t reserved = 0;
    api_.check(api_.MemPoolGetAttribute(pool_, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved),
               kDoing);
    usage.reserved = reserved;
  }
  const std::lock_guard lock(mutex_);
  for (const auto& allocation : plain_allocations_) usage.reserved += allocation.second;
  return usage;
}

void CudaBackend::purge() {
  const RelaxedCapture relaxed(api_);
  unloader_->drain();
  destroy_finished_callbacks();
  release_deferred(std::nullopt);
  // A trim releases only the frees that the host has synchronised with.
  synchronize_device();
  trim_pool();
}

Allocation CudaBackend::allocation_of(const void* address) const {
  constexpr std::string_view kDoing = "asking about a pointer";
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  CUdeviceptr base = 0;
  std::size_t size = 0;
  CUmemoryPool pool = nullptr;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                        CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  std::array<void*, attributes.size()> values{&type, &managed, &ordinal, &base, &size, &pool};
  const RelaxedCapture relaxed(api_);
  api_.check(api_.PointerGetAttributes(attributes.size(), attributes.data(), values.data(),
                                       device_address(address)),
             kDoing);
  if (type == 0) return {};
  // For pool memory, the range attributes may cover all that the pool has reserved.
  if (pool != nullptr) {
    api_.check(api_.MemGetAddressRange(&base, &size, device_address(address)), kDoing);
  }
  const MemoryKind kind = managed != 0                 ? MemoryKind::Managed
                          : type == CU_MEMORYTYPE_HOST ? MemoryKind::Pinned
                                                       : MemoryKind::Device;
  return {{Device::cuda(ordinal), kind}, reinterpret_cast<void*>(base), size};
}

void CudaBackend::copy(const Queue& queue, void* target, const void* source, std::size_t bytes) {
  const RelaxedCapture relaxed(api_);
  api_.check(
      api_.MemcpyAsync(device_address(target), device_address(source), bytes, stream_of(queue)),
      "copying bytes");
}

void CudaBackend::copy_from_peer(const Queue& queue, void* target, void* peer, const void* source,
                                 std::size_t bytes) {
  const RelaxedCapture relaxed(api_);
  api_.check(api_.MemcpyPeerAsync(device_address(target), context_, device_address(source),
                                  static_cast<CUcontext>(peer), bytes, stream_of(queue)),
             "copying from a peer");
}

void CudaBackend::set(const Queue& queue, void* target, std::uint32_t value, std::size_t width,
                      std::size_t count) {
  const CUdeviceptr address = device_address(target);
  auto* const stream = stream_of(queue);
  api_.check(
      width == 1   ? api_.MemsetD8Async(address, static_cast<std::uint8_t>(value), count, stream)
      : width == 2 ? api_.MemsetD16Async(address, static_cast<std::uint16_t>(value), count, stream)
                   : api_.MemsetD32Async(address, value, count, stream),
      "setting memory");
}

}  // namespace kgen::runtime::cuda
