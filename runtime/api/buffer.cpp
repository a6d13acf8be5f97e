// Buffers, and the context's methods that make and count them.
#include <utility>

#include "codegen/types/overlap.hpp"
#include "codegen/types/view.hpp"
#include "kgen/context.hpp"
#include "runtime/stream/reachability.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace {

using runtime::CallScope;
using runtime::MemorySource;

/// `layout` moved to `offset` elements into a buffer.
View view_within(const Buffer& buffer, const View& layout, std::int64_t offset) {
  if (layout.size() == 0) return layout.at(buffer.data());
  const codegen::ByteRange range = codegen::byte_range_of(layout);
  const auto size = static_cast<std::int64_t>(buffer.size());
  std::int64_t start = 0;
  if (offset < 0 || __builtin_mul_overflow(offset, size_of(layout.dtype()), &start) ||
      start + range.low < 0 || range.high > size - start) {
    fail("a view of {} at element {} leaves its buffer of {} bytes", codegen::format_view(layout),
         offset, size);
  }
  return layout.at(static_cast<void*>(static_cast<std::byte*>(buffer.data()) + start));
}

std::byte* part_of(const Buffer& buffer, std::string_view what, std::size_t bytes,
                   std::size_t offset) {
  if (offset > buffer.size() || bytes > buffer.size() - offset) {
    fail("{}: {} bytes from byte {} leave the buffer of {} bytes", what, bytes, offset,
         buffer.size());
  }
  return static_cast<std::byte*>(buffer.data()) + offset;
}

}  // namespace

Buffer::Buffer(const Context& context, void* data, std::size_t size, MemoryKind kind,
               std::uint64_t epoch, bool registered) noexcept
    : stream_(context.stream_),
      borrowed_(context.borrowed_),
      data_(data),
      size_(size),
      location_(context.device(), kind),
      epoch_(epoch),
      registered_(registered) {}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(stream_, other.stream_);
  std::swap(borrowed_, other.borrowed_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(location_, other.location_);
  std::swap(epoch_, other.epoch_);
  std::swap(registered_, other.registered_);
}

void Buffer::free() noexcept {
  const std::shared_ptr<runtime::Stream> stream = std::move(stream_);
  void* const data = std::exchange(data_, nullptr);
  const std::size_t size = std::exchange(size_, 0);
  if (data == nullptr) return;
  const bool pooled = location_.kind != MemoryKind::Pinned;
  runtime::DeviceState& state = *stream->state();
  if (pooled) state.meter.remove(size);
  try {
    const CallScope scope(*stream, borrowed_, runtime::Backend::Revive::No);
    // A reset frees pinned memory and destroys borrowed streams, but pool memory survives it.
    const bool survives = pooled && state.backend->pool_survives_reset();
    if (scope.epoch() == epoch_ || (survives && !borrowed_)) {
      const MemorySource host_source =
          registered_ ? MemorySource::Registered : MemorySource::Pinned;
      state.backend->release(scope.queue(), pooled ? MemorySource::Pool : host_source, data);
    } else if (survives) {
      const CallScope own(*stream, std::nullopt);
      state.backend->release(own.queue(), MemorySource::Pool, data);
    }
  } catch (const DeviceError&) {
    if (pooled) state.backend->release_orphan(data);
  } catch (...) {
    // CUDA is unusable, after a fork or at exit. The memory is freed with the process.
  }
}

View Buffer::view(Dtype dtype, Dims shape) const {
  return view_within(*this, View(nullptr, dtype, shape, location_), 0);
}

View Buffer::view(Dtype dtype, Dims shape, Dims strides, std::int64_t offset) const {
  return view_within(*this, View(nullptr, dtype, shape, strides, location_), offset);
}

void Buffer::upload(const void* source, std::size_t bytes, std::size_t offset) const {
  std::byte* const target = part_of(*this, "upload", bytes, offset);
  if (bytes > 0) Context(stream_, borrowed_).copy_bytes(target, source, bytes);
}

void Buffer::download(void* target, std::size_t bytes, std::size_t offset) const {
  const std::byte* const source = part_of(*this, "download", bytes, offset);
  if (bytes > 0) Context(stream_, borrowed_).copy_bytes(target, source, bytes);
}

Buffer Context::allocate(std::size_t bytes) const {
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("allocate");
  void* const data = bytes > 0 ? scope.allocate(bytes) : nullptr;
  return {*this, data, bytes, Location(device()).kind, scope.epoch(), false};
}

Buffer Context::allocate_pinned(std::size_t bytes) const {
  const CallScope scope(*stream_, borrowed_);
  void* const data = bytes > 0 ? scope.backend().allocate_pinned(bytes) : nullptr;
  if (bytes > 0 && data == nullptr) {
    fail<OutOfMemory>("cannot allocate {} bytes of pinned host memory", bytes);
  }
  return {*this, data, bytes, MemoryKind::Pinned, scope.epoch(), false};
}

Buffer Context::register_host(void* memory, std::size_t bytes) const {
  const CallScope scope(*stream_, borrowed_);
  if (bytes > 0) {
    runtime::check_range(scope, "register_host", memory, bytes);
    scope.backend().register_host(memory, bytes);
  }
  return {*this, bytes > 0 ? memory : nullptr, bytes, MemoryKind::Pinned, scope.epoch(), true};
}

MemoryUsage Context::memory_usage() const {
  const CallScope scope(*stream_, borrowed_);
  MemoryUsage usage = scope.backend().memory_usage();
  usage.in_use = scope.state().meter.in_use();
  usage.peak = scope.state().meter.peak();
  return usage;
}

bool Context::would_fit(std::size_t bytes) const {
  const MemoryUsage usage = memory_usage();
  const std::size_t idle = usage.reserved - std::min(usage.reserved, usage.in_use);
  return bytes <= usage.device_free + idle;
}

void Context::purge() const {
  const CallScope scope(*stream_, borrowed_);
  scope.refuse_capture("purge");
  scope.backend().purge();
}

Allocation Context::allocation_of(const void* address) const {
  return CallScope(*stream_, borrowed_).backend().allocation_of(address);
}

}  // namespace kgen
