// The handles that a Context creates. Each handle is cheap to copy, safe to share between
// threads, and keeps its context alive.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "kgen/export.h"
#include "kgen/operand.hpp"

namespace kgen {

namespace runtime {
class Graph;
class DeviceEvent;
class PreparedCall;
class SourceModule;
}  // namespace runtime

/// A point in a stream's work: on a GPU, a CUevent.
class KGEN_API Event {
 public:
  /// Whether the work queued before it has ended.
  bool done() const;

  /// Blocks until it is done.
  void wait() const;

  /// Waits for both events, and gives the device's time between them.
  std::chrono::duration<double> since(const Event& earlier) const;

  /// The CUevent, which this handle still owns. Null on the host device.
  void* native() const noexcept;

 private:
  friend class Context;
  explicit Event(std::shared_ptr<runtime::DeviceEvent> event) noexcept : event_(std::move(event)) {}

  std::shared_ptr<runtime::DeviceEvent> event_;
};

/// A call whose operation, dtypes, shapes and strides are fixed, with its kernel kept loaded.
class Prepared {
 private:
  friend class Context;
  explicit Prepared(std::shared_ptr<runtime::PreparedCall> call) noexcept
      : call_(std::move(call)) {}

  std::shared_ptr<runtime::PreparedCall> call_;
};

/// Recorded work, with its pointers, shapes and scalars frozen: on a GPU, one CUDA graph.
class Batch {
 private:
  friend class Context;
  explicit Batch(std::shared_ptr<runtime::Graph> graph) noexcept : graph_(std::move(graph)) {}

  std::shared_ptr<runtime::Graph> graph_;
};

/// A user's CUDA source, compiled and loaded.
class KGEN_API Module {
 public:
  /// The `__global__` functions, in the order of the compiled code. One that is not `extern "C"` is
  /// listed by its C++ name, with its parameters only if it is overloaded.
  std::vector<std::string> functions() const;

  bool has(std::string_view function) const;

 private:
  friend class Context;
  explicit Module(std::shared_ptr<runtime::SourceModule> module) noexcept
      : module_(std::move(module)) {}

  std::shared_ptr<runtime::SourceModule> module_;
};

/// The launch configuration of a user's kernel.
struct Grid {
  struct Extent {
    unsigned x = 1;
    unsigned y = 1;
    unsigned z = 1;
  };

  Extent blocks{};
  Extent threads{};
  unsigned shared_bytes = 0;  ///< Dynamic shared memory.
};

/// What a prepared call or a user's kernel is passed: a pointer, a scalar or a struct.
class Argument {
 public:
  enum class Kind : std::uint8_t { Pointer, ConstPointer, Scalar, Struct };

  Argument(void* pointer) noexcept : kind_(Kind::Pointer), address_(pointer) {}
  Argument(std::nullptr_t) noexcept : kind_(Kind::Pointer) {}
  Argument(const void* pointer) noexcept : kind_(Kind::ConstPointer), address_(pointer) {}
  Argument(const Scalar& scalar) noexcept : kind_(Kind::Scalar), scalar_(scalar) {}
  template <detail::Number T>
  Argument(T value) noexcept : Argument(Scalar(value)) {}

  /// Passes a struct by value. It is borrowed until the launch returns.
  template <class T>
  static Argument of_struct(const T& value) noexcept {
    static_assert(std::is_trivially_copyable_v<T>);
    return of_bytes(&value, sizeof value);
  }
  static Argument of_bytes(const void* value, std::size_t size) noexcept {
    Argument argument(value);
    argument.kind_ = Kind::Struct;
    argument.struct_size_ = size;
    return argument;
  }

  Kind kind() const noexcept { return kind_; }

  /// The pointer, or the struct's address.
  const void* address() const noexcept { return address_; }
  std::size_t struct_size() const noexcept { return struct_size_; }
  const Scalar& scalar() const noexcept { return scalar_; }

 private:
  Kind kind_;
  const void* address_ = nullptr;
  std::size_t struct_size_ = 0;
  Scalar scalar_ = false;
};

}  // namespace kgen
