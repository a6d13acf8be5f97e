#pragma once

#include <optional>
#include <vector>

#include "python/arrays.hpp"
#include "python/process.hpp"

namespace kgen::python {

/// Learns from a call's arrays which device and stream its work belongs on. That is the current
/// stream of the first framework that has one, else the legacy stream.
class Queue {
 public:
  explicit Queue(const Elementwise& operation) noexcept : operation_(&operation) {}

  /// Throws InvalidArgument if the array is not on the device of those before it.
  View import(nb::handle array, const Producer& producer);

  /// There must have been an array.
  Device device() const noexcept { return *device_; }

  /// Calls `work` with a context, without the GIL, in order with the work of each framework.
  template <class Work>
  void submit(const Work& work) {
    const Context& base = process_context(device());
    std::optional<Event> done;
    without_gil([&] {
      const Context context = base.on(stream_);
      for (void* const other : other_streams_) context.wait(base.on(other).record_event());
      work(context);
      if (has_unknown_stream_ || !other_streams_.empty()) done = context.record_event();
      for (void* const other : other_streams_) base.on(other).wait(*done);
    });
    // Such a framework might give the memory to another array while the kernel is still reading it.
    if (has_unknown_stream_) keep_until(*done, std::move(capsules_));
  }

 private:
  void note_stream(const Producer& producer);

  const Elementwise* operation_;  // For messages.
  std::optional<Device> device_;
  const Producer* leader_ = nullptr;
  void* stream_ = nullptr;
  std::vector<void*> other_streams_;
  bool has_unknown_stream_ = false;
  std::vector<nb::object> capsules_;
};

}  // namespace kgen::python
