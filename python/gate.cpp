#include "python/gate.hpp"

#include <string>

namespace kgen::python {

View Gate::admit(nb::handle array, const Producer& producer, void* stream, nb::object& capsule) {
  if (purpose_ == Purpose::Run && !producer.check.is_none()) producer.check(array);
  return producer.pytorch ? admit_tensor(array, producer, capsule)
                          : import_array(array, producer, stream, capsule);
}

View Gate::admit_tensor(nb::handle tensor, const Producer& producer, nb::object& capsule) {
  const PyTorch& torch = *producer.pytorch;
  if (!in_mode_) {
    in_mode_ = purpose_ == Purpose::Run && torch.is_in_mode();
    if (*in_mode_) torch.refuse_tracing();
  }
  const bool in_mode = *in_mode_;
  std::optional<PyTorch::WithoutOverrides> plain;
  if (in_mode || producer.has_overrides) plain.emplace(torch);

  std::string failure;
  try {
    View view = import_array(tensor, producer, nullptr, capsule);
    if (purpose_ == Purpose::Inspect) return view;
    if (torch.lies_in_storage(tensor, view) && !torch.has_lazy_sign(tensor, view)) {
      saw_gradient_ = saw_gradient_ || torch.is_differentiated(tensor, in_mode);
      return view;
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    failure = nb::str(error.value()).c_str();
  }
  throw InvalidArgument(torch.objection_to(tensor, failure));
}

void note_written(nb::handle array) {
  if (const auto& torch = Producer::of(array)->pytorch) torch->increment_version(array);
}

}  // namespace kgen::python
