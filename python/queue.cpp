#include "python/queue.hpp"

#include <algorithm>

namespace kgen::python {

View Queue::import(nb::handle array, const Producer& producer) {
  nb::object capsule;
  View view = gate_.admit(array, producer, stream_, capsule);
  if (capsule.is_valid()) capsules_.push_back(std::move(capsule));
  const Device device = view.location().device;
  if (device_.value_or(device) != device) {
    refuse("{}: the arrays are on different devices, {} and {}; move them to one",
           operation_->label(), name_of(*device_), name_of(device));
  }
  device_ = device;
  if (device.is_cuda()) note_stream(producer);
  return view;
}

void Queue::note_stream(const Producer& producer) {
  if (!producer.has_streams()) {
    has_unknown_stream_ = true;
    return;
  }
  if (leader_ == &producer) return;
  void* const stream = producer.current_stream(device().ordinal());
  // An array that was told of the stream has fixed it, even if it is only the legacy one.
  if (leader_ == nullptr && !has_unknown_stream_) {
    leader_ = &producer;
    stream_ = stream;
  } else if (stream != stream_ &&
             std::count(other_streams_.begin(), other_streams_.end(), stream) == 0) {
    other_streams_.push_back(stream);
  }
}

}  // namespace kgen::python
