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
  int supported = 0;
  api_.check(
      api_.DeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, device_),
      kDoing);
  if (supported == 0) return;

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

void* CudaBackend::allocate(const Queue& queue, std::size_t bytes) {
  if (pool_ == nullptr) {
    fail<Unavailable>("{} has no memory pools; allocate with your own allocator",
                      properties().name);
  }
  if (bytes > properties().memory_bytes) return nullptr;
  const RelaxedCapture relaxed(api_);
  release_deferred(stream_of(queue));
  CUdeviceptr address = 0;
  CUresult result = api_.MemAllocFromPoolAsync(&address, bytes, pool_, stream_of(queue));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) [[unlikely]] {
    // Only this stream is waited for, since another one may be capturing.
    synchronize(queue);
    trim_pool();
    result = api_.MemAllocFromPoolAsync(&address, bytes, pool_, stream_of(queue));
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  }
  api_.check(result, "allocating");
  return reinterpret_cast<void*>(address);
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
    return defer_release({stream_of(queue), source, memory});
  }
  const RelaxedCapture relaxed(api_);
  release_now(stream_of(queue), source, memory);
}

void CudaBackend::release_orphan(void* memory) noexcept {
  if (driver_unusable()) return;  // After a fork, the lock's holder may not exist.
  try {
    defer_release({std::nullopt, MemorySource::Pool, memory});
  } catch (const std::bad_alloc&) {
    // It stays allocated.
  }
}

void CudaBackend::defer_release(const DeferredRelease& release) {
  const std::lock_guard lock(mutex_);
  deferred_.push_back(release);
  any_deferred_ = true;
}

void CudaBackend::release_now(CUstream stream, MemorySource source, void* memory) {
  if (source == MemorySource::Pool) {
    api_.MemFreeAsync(device_address(memory), stream);
    return;
  }
  api_.StreamSynchronize(stream);
  (source == MemorySource::Pinned ? api_.MemFreeHost : api_.MemHostUnregister)(memory);
}

void CudaBackend::release_deferred(std::optional<CUstream> stream) {
  if (!any_deferred_.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(mutex_);
  const auto first =
      std::partition(deferred_.begin(), deferred_.end(), [&](const DeferredRelease& entry) {
        return stream && entry.stream && entry.stream != stream;
      });
  const std::vector<DeferredRelease> due(first, deferred_.end());
  deferred_.erase(first, deferred_.end());
  any_deferred_ = !deferred_.empty();
  lock.unlock();
  // When the device is idle any stream will do, and the original one may have been destroyed.
  for (const DeferredRelease& entry : due) {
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
