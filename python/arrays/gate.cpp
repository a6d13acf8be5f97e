#include "python/arrays/gate.hpp"

#include <string>

#include "python/arrays/layouts.hpp"

namespace kgen::python {

View Gate::admit(nb::handle array, const Producer& producer, const Placement& placement,
                 Loan& loan) {
  if (producer.protocol == Protocol::Spec) {
    if (purpose_ == Purpose::Describe) return view_of_spec(array);
    refuse("an ArraySpec has no memory, so a call cannot run on it; pass an array");
  }
  if (producer.protocol == Protocol::CudaInterface) {
    loan.owner = nb::borrow(array);
    return view_of_interface(array, placement.device, loan.stream);
  }
  if (purpose_ == Purpose::Run && !producer.check.is_none()) producer.check(array);
  return producer.pytorch ? admit_tensor(array, producer, loan.owner)
                          : import_array(array, producer, placement.stream, loan.owner);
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
    if (purpose_ == Purpose::Describe) return view;
    if (torch.is_plain(tensor, view)) {
      saw_gradient_ = saw_gradient_ || torch.is_differentiated(tensor, in_mode);
      return view;
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    failure = nb::str(error.value()).c_str();
  }
  throw InvalidArgument(torch.objection_to(tensor, failure));
}

void note_written(std::span<PyObject* const> arrays) {
  for (const nb::handle array : arrays) {
    const Producer* const producer = Producer::of(array);
    if (producer != nullptr && producer->pytorch) producer->pytorch->increment_version(array);
  }
}

}  // namespace kgen::python
