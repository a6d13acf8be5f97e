#pragma once

#include <optional>
#include <vector>

#include "kgen/context.hpp"
#include "python/gate.hpp"
#include "python/in_flight.hpp"
#include "python/process.hpp"

namespace kgen::python {

/// Learns from a call's arrays which device and stream its work belongs on. That is the current
/// stream of the first framework that has one, else the legacy stream.
class Queue {
 public:
  Queue(const Elementwise& operation, Purpose purpose) noexcept
      : operation_(&operation), gate_(purpose) {}

  /// Throws InvalidArgument if the gate refuses the array, or it is not on the device of those
  /// before it.
  View import(nb::handle array, const Producer& producer);

  bool saw_gradient() const noexcept { return gate_.saw_gradient(); }

  /// There must have been an array.
  Device device() const noexcept { return *device_; }

  /// Calls `work` with a context, without the GIL, in order with the work of each framework.
  template <class Work>
  void submit(const Work& work) {
    const Context& base = process_context(device());
    std::optional<Event> done;
    bool must_hold = false;
    without_gil([&] {
      const Context context = base.on(stream_);
      for (void* const other : other_streams_) context.wait(base.on(other).record_event());
      work(context);
      // A captured call runs only when its graph does, whose owner keeps the arrays alive.
      must_hold = has_unknown_stream_ && !context.capturing();
      if (must_hold || !other_streams_.empty()) done = context.record_event();
      for (void* const other : other_streams_) base.on(other).wait(*done);
    });
    if (must_hold) hold_until(*done, stream_, std::move(capsules_));
  }

 private:
  void note_stream(const Producer& producer);

  const Elementwise* operation_;  // For messages.
  Gate gate_;
  std::optional<Device> device_;
  const Producer* leader_ = nullptr;
  void* stream_ = nullptr;
  std::vector<void*> other_streams_;
  bool has_unknown_stream_ = false;
  std::vector<nb::object> capsules_;
};

}  // namespace kgen::python
