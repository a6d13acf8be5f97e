// Every call asks these questions of every tensor, so they are asked from C++. What is rare, such
// as wording a refusal, is in kgen/_pytorch.py.
#include "python/gate.hpp"

#include <cstdint>
#include <string>

namespace kgen::python {
namespace {

struct TorchNames {
  nb::handle check_modes = interned("check_modes");
  nb::handle increment_version = interned("increment_version");
  nb::handle is_conj = interned("is_conj");
  nb::handle is_differentiated = interned("is_differentiated");
  nb::handle is_neg = interned("is_neg");
  nb::handle nbytes = interned("nbytes");
  nb::handle requires_grad = interned("requires_grad");
  nb::handle storage_offset = interned("storage_offset");
  nb::handle untyped_storage = interned("untyped_storage");
};

const TorchNames& torch_names() {
  static const TorchNames names;
  return names;
}

/// For a scope, keeps modes and subclasses from answering, slowly, in place of the tensor.
class WithoutOverrides {
 public:
  explicit WithoutOverrides(nb::handle pytorch) : guard_(pytorch.attr("without_overrides")()) {
    guard_.attr("__enter__")();
  }
  WithoutOverrides(const WithoutOverrides&) = delete;
  WithoutOverrides& operator=(const WithoutOverrides&) = delete;
  ~WithoutOverrides() {
    Py_XDECREF(PyObject_CallMethod(guard_.ptr(), "__exit__", "OOO", Py_None, Py_None, Py_None));
  }

 private:
  nb::object guard_;
};

/// A tensor keeps its shape and offset when its storage is shrunk, and some never have any.
bool lies_in_storage(nb::handle tensor, const View& view) {
  if (view.size() == 0) return true;
  const TorchNames& names = torch_names();
  const auto element_bytes = static_cast<std::int64_t>(size_of(view.dtype()));
  const auto first = nb::cast<std::int64_t>(tensor.attr(names.storage_offset)());
  if (reinterpret_cast<std::intptr_t>(view.data()) == first * element_bytes) return false;

  std::int64_t last = first;  // PyTorch has no negative strides.
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    last += (view.shape()[axis] - 1) * view.strides()[axis];
  }
  const nb::object storage = tensor.attr(names.untyped_storage)();
  return last < nb::cast<std::int64_t>(storage.attr(names.nbytes)()) / element_bytes;
}

/// PyTorch conjugates or negates a tensor by setting a flag, which DLPack does not carry.
bool has_lazy_sign(nb::handle tensor, const View& view) {
  const TorchNames& names = torch_names();
  return tensor.attr(names.is_neg)().is(Py_True) ||
         (kind_of(view.dtype()) == DtypeKind::Complex && tensor.attr(names.is_conj)().is(Py_True));
}

}  // namespace

ImportedArray Gate::admit(nb::handle array, const Producer& producer, void* stream) {
  if (purpose_ == Purpose::Run && !producer.check.is_none()) producer.check(array);
  return producer.pytorch.is_none() ? import_array(array, producer, stream)
                                    : admit_tensor(array, producer);
}

ImportedArray Gate::admit_tensor(nb::handle tensor, const Producer& producer) {
  const TorchNames& names = torch_names();
  const nb::handle pytorch = producer.pytorch;
  if (!mode_is_active_) {
    mode_is_active_ = purpose_ == Purpose::Run && nb::bool_(pytorch.attr(names.check_modes)());
  }
  std::optional<WithoutOverrides> plain;
  if (*mode_is_active_ || producer.has_overrides) plain.emplace(pytorch);

  std::string failure;
  try {
    ImportedArray imported = import_array(tensor, producer, nullptr);
    if (purpose_ == Purpose::Inspect) return imported;
    if (lies_in_storage(tensor, imported.view) && !has_lazy_sign(tensor, imported.view)) {
      if (!saw_gradient_ && (*mode_is_active_ || tensor.attr(names.requires_grad).is(Py_True))) {
        saw_gradient_ = pytorch.attr(names.is_differentiated)(tensor).is(Py_True);
      }
      return imported;
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    failure = nb::str(error.value()).c_str();
  }
  refuse("{}", nb::str(pytorch.attr("objection_to")(tensor, failure.c_str())).c_str());
}

void note_written(nb::handle array) {
  const nb::handle pytorch = Producer::of(array)->pytorch;
  if (!pytorch.is_none()) pytorch.attr(torch_names().increment_version)(array);
}

}  // namespace kgen::python
