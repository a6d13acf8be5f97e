#include "python/arrays/queue.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>

namespace kgen::python {

View Queue::import(nb::handle array, const Producer& producer) {
  Loan loan;
  View view = gate_.admit(array, producer, placement_, loan);
  if (loan.owner.is_valid()) owners_.push_back(std::move(loan.owner));
  const Device device = view.location().device;
  if (placement_.device.value_or(device) != device) {
    refuse("{}: the arrays are on different devices, {} and {}; move them to one", label_,
           name_of(*placement_.device), name_of(device));
  }
  placement_.device = device;
  if (device.is_cuda()) note_stream(producer, loan);
  return view;
}

View Queue::allocate(nb::handle like, const View& layout, nb::object& array) {
  const std::optional<PyTorch>& torch = Producer::of(like)->pytorch;
  if (torch && !gate_.saw_mode()) array = torch->empty(layout);
  if (array.is_valid()) {
    // The gate has nothing to ask of a new tensor, and the tensor itself owns its memory.
    nb::object capsule;
    return import_array(array, *Producer::of(array), nullptr, capsule);
  }
  array = frameworks().attr("empty")(like, tuple_of(layout.shape()), tuple_of(layout.strides()),
                                     numpy_name_of(layout.dtype()));
  const Producer* const producer = Producer::of(array);
  if (producer == nullptr) refuse_type("the framework to allocate an array", array);
  return import(array, *producer);
}

void Queue::note_stream(const Producer& producer, const Loan& loan) {
  if (producer.has_streams()) {
    if (std::exchange(asked_, &producer) != &producer)
      join(producer.current_stream(device().ordinal()));
    return;
  }
  may_free_early_ = true;
  if (loan.stream) join(*loan.stream);
  // An array that was told of the stream has fixed it, even if it is only the legacy one.
  if (producer.protocol == Protocol::Dlpack) is_stream_fixed_ = true;
}

void Queue::join(void* stream) {
  if (!std::exchange(is_stream_fixed_, true)) {
    placement_.stream = stream;
  } else if (stream != placement_.stream &&
             std::count(other_streams_.begin(), other_streams_.end(), stream) == 0) {
    other_streams_.push_back(stream);
  }
}

}  // namespace kgen::python
