#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "kgen/device.hpp"
#include "kgen/dtype.hpp"
#include "kgen/export.h"
#include "kgen/operand.hpp"

namespace kgen {

class Context;

namespace runtime {
class Stream;
}

/// Owns bytes that a Context allocated or registered, and keeps that context alive.
class KGEN_API Buffer {
 public:
  /// An empty buffer.
  Buffer() noexcept = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() { free(); }

  /// Gives the bytes back after the work queued on the stream that allocated them; work on any
  /// other stream must already be ordered before that. It leaves the buffer empty, and does nothing
  /// to an empty one.
  void free() noexcept;

  bool empty() const noexcept { return data_ == nullptr; }
  void* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }
  Location location() const noexcept { return location_; }

  /// A dense view from the first byte. Throws InvalidArgument if it leaves the buffer.
  View view(Dtype dtype, Dims shape) const;

  /// A view whose first element lies `offset` elements into the buffer. Throws as above.
  View view(Dtype dtype, Dims shape, Dims strides, std::int64_t offset = 0) const;

  /// Copies from or to host memory, in order on the stream that allocated the buffer, and waits.
  /// Throws InvalidArgument if the bytes leave the buffer.
  void upload(const void* source, std::size_t bytes, std::size_t offset = 0) const;
  void download(void* target, std::size_t bytes, std::size_t offset = 0) const;

 private:
  friend class Context;
  Buffer(const Context& context, void* data, std::size_t size, MemoryKind kind, std::uint64_t epoch,
         bool registered) noexcept;
  void swap(Buffer& other) noexcept;

  std::shared_ptr<runtime::Stream> stream_;
  std::optional<void*> borrowed_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
  Location location_ = Device::host();
  std::uint64_t epoch_ = 0;  // The CUDA context's id: a reset frees pinned memory.
  bool registered_ = false;
};

/// Hands out parts of one buffer and never grows. Parts are aligned as the buffer is, up to 256
/// bytes. It is not stream-ordered: reuse a part's memory on the same stream, or after a wait.
/// Thread-safe.
class KGEN_API Arena {
 public:
  explicit Arena(Buffer storage);
  Arena(Arena&&) noexcept;
  Arena& operator=(Arena&&) noexcept;
  ~Arena();

  /// Null for no bytes. Throws OutOfMemory, saying how full the arena is, if they do not fit.
  void* get(std::size_t bytes);

  /// Takes a part back. Null is ignored; any other pointer not from `get` throws InvalidArgument.
  void put(void* part);

  /// Takes every part back.
  void reset();

  std::size_t used() const;
  std::size_t capacity() const;
  Location location() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Bytes of device memory.
struct MemoryUsage {
  std::size_t in_use = 0;    ///< In this context's buffers and temporaries.
  std::size_t peak = 0;      ///< The most that `in_use` has been.
  std::size_t reserved = 0;  ///< Held by this context's pool, in use or not.
  std::size_t device_free = 0;
  std::size_t device_total = 0;
};

/// The allocation that holds an address. Of ordinary host memory only the location is known.
struct Allocation {
  Location location = Device::host();
  void* base = nullptr;
  std::size_t size = 0;
};

}  // namespace kgen
