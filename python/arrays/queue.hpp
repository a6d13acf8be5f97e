#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "kgen/context.hpp"
#include "python/arrays/gate.hpp"
#include "python/in_flight.hpp"
#include "python/process.hpp"

namespace kgen::python {

/// Learns from a call's arrays which device and stream its work belongs on. That is the first
/// stream that an array or its framework names, else the legacy stream.
class Queue {
 public:
  /// The label is for messages, and must outlive it.
  Queue(std::string_view label, Purpose purpose) noexcept : label_(label), gate_(purpose) {}

  /// Throws InvalidArgument if the gate refuses the array, or it is not on the device of those
  /// before it.
  View import(nb::handle array, const Producer& producer);

  /// Makes `array` with a dense layout, in the framework of `like`, which has been imported.
  View allocate(nb::handle like, const View& layout, nb::object& array);

  Purpose purpose() const noexcept { return gate_.purpose(); }
  bool saw_gradient() const noexcept { return gate_.saw_gradient(); }

  /// With no array, the current GPU.
  Device device() const { return placement_.device ? *placement_.device : current_gpu(); }

  /// For what queues no work.
  Context context() const { return process_context(device()).on(placement_.stream); }

  /// Calls `work` with a context, without the GIL, in order with the work of each framework.
  template <class Work>
  void submit(const Work& work) {
    const Context context = this->context();
    std::optional<Event> done;
    bool must_hold = false;
    without_gil([&] {
      for (void* const other : other_streams_) context.wait(context.on(other).record_event());
      work(context);
      // A captured call runs only when its graph does, whose owner keeps the arrays alive.
      must_hold = may_free_early_ && !context.capturing();
      if (must_hold || !other_streams_.empty()) done = context.record_event();
      for (void* const other : other_streams_) context.on(other).wait(*done);
    });
    if (must_hold) hold_until(*done, placement_.stream, std::move(owners_));
  }

 private:
  void note_stream(const Producer& producer, const Loan& loan);
  void join(void* stream);

  std::string_view label_;
  Gate gate_;
  Placement placement_;
  bool is_stream_fixed_ = false;
  const Producer* asked_ = nullptr;  // The latest framework to name its current stream.
  std::vector<void*> other_streams_;
  bool may_free_early_ = false;  // An array's memory may be reused as soon as it is dropped.
  std::vector<nb::object> owners_;
};

}  // namespace kgen::python
