#include "runtime/launch/host_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "codegen/lower/check.hpp"
#include "runtime/stream/reachability.hpp"

namespace kgen::runtime {
namespace {

/// A host view's distinct elements, packed with their axes in the order that they have in memory.
class Packing {
 public:
  explicit Packing(const View& view) : view_(view), strides_(view.rank(), 0) {
    const auto size = static_cast<std::int64_t>(size_of(view.dtype()));
    std::int64_t count = 1;
    std::int64_t span = 1;
    for (const std::size_t axis : codegen::axes_by_stride(view)) {
      const std::int64_t extent = view.shape()[axis];
      if (outer_.empty() && view.strides()[axis] == span) {
        span *= extent;
      } else {
        outer_.push_back({extent, view.strides()[axis] * size});
      }
      strides_[axis] = count;
      count *= extent;
    }
    span_bytes_ = static_cast<std::size_t>(span) * size_of(view.dtype());
    bytes_ = static_cast<std::size_t>(count) * size_of(view.dtype());
  }

  std::size_t bytes() const { return bytes_; }

  /// Whether the view is its own packed form.
  bool is_packed() const { return outer_.empty(); }

  View packed_at(void* address, Device device) const {
    return {address, view_.dtype(), view_.shape(), strides_, device};
  }

  /// Whether another view is laid out as the packed form is, so that no kernel is needed.
  bool matches(const View& other) const {
    if (other.dtype() != view_.dtype() || other.rank() != view_.rank()) return false;
    for (std::size_t axis = 0; axis < other.rank(); ++axis) {
      const std::int64_t extent = other.shape()[axis];
      if (extent != view_.shape()[axis]) return false;
      if (extent > 1 && other.strides()[axis] != strides_[axis]) return false;
    }
    return true;
  }

  void pack(std::byte* packed) const {
    for_each_span([&](const std::byte* span) {
      std::memcpy(packed, span, span_bytes_);
      packed += span_bytes_;
    });
  }

  void unpack(const std::byte* packed) const {
    for_each_span([&](const std::byte* span) {
      std::memcpy(const_cast<std::byte*>(span), packed, span_bytes_);
      packed += span_bytes_;
    });
  }

 private:
  struct Axis {
    std::int64_t extent;
    std::int64_t step;  // In bytes.
  };

  template <class Visit>
  void for_each_span(Visit visit) const {
    std::vector<std::int64_t> position(outer_.size(), 0);
    std::int64_t offset = 0;
    for (std::size_t done = 0; done < bytes_; done += span_bytes_) {
      visit(static_cast<const std::byte*>(view_.data()) + offset);
      for (std::size_t i = 0; i < outer_.size(); ++i) {
        if (++position[i] < outer_[i].extent) {
          offset += outer_[i].step;
          break;
        }
        offset -= (outer_[i].extent - 1) * outer_[i].step;
        position[i] = 0;
      }
    }
  }

  const View& view_;
  std::vector<std::int64_t> strides_;
  std::vector<Axis> outer_;  // The axes outside a contiguous span, fastest first.
  std::size_t span_bytes_;
  std::size_t bytes_;
};

/// Waits, so that the host memory may go as soon as this returns.
void move_bytes(const CallScope& scope, const void* target, const void* source, std::size_t bytes) {
  scope.backend().copy(scope.queue(), const_cast<void*>(target), source, bytes);
  scope.backend().synchronize(scope.queue());
}

}  // namespace

void copy_across_host(const CallScope& scope, Launcher& launcher, const View& target,
                      const View& source) {
  const codegen::Operation& copy = codegen::copy_operation();
  const Input input(source);
  codegen::check_call({copy, {{&input, 1}, {&target, 1}}});
  if (target.size() == 0) return;
  scope.refuse_capture("a copy to or from ordinary host memory");

  const bool uploading = source.location().kind == MemoryKind::Host;
  const View& on_host = uploading ? source : target;
  const View& on_device = uploading ? target : source;
  check_reachable(
      scope, copy,
      uploading ? codegen::Operands{{}, {&target, 1}} : codegen::Operands{{&input, 1}, {}});

  const Packing packing(on_host);
  const bool direct = packing.matches(on_device);
  Temporaries temporaries(scope);
  const View packed =
      direct ? on_device
             : packing.packed_at(temporaries.get(packing.bytes()), scope.backend().device());
  const auto scratch =
      packing.is_packed() ? nullptr : std::make_unique_for_overwrite<std::byte[]>(packing.bytes());
  const void* const host_bytes = scratch ? scratch.get() : on_host.data();

  if (uploading) {
    if (scratch) {
      // Work queued earlier may still be writing the host's bytes.
      scope.backend().synchronize(scope.queue());
      packing.pack(scratch.get());
    }
    move_bytes(scope, packed.data(), host_bytes, packing.bytes());
    if (direct) return;
    const Input uploaded(packed);
    launcher.run(scope, copy, {{&uploaded, 1}, {&target, 1}});
    scope.backend().synchronize(scope.queue());
  } else {
    if (!direct) launcher.run(scope, copy, {{&input, 1}, {&packed, 1}});
    move_bytes(scope, host_bytes, packed.data(), packing.bytes());
    if (scratch) packing.unpack(scratch.get());
  }
}

}  // namespace kgen::runtime
