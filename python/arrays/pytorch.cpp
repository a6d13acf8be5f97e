#include "python/arrays/pytorch.hpp"

#include <dlfcn.h>

#include <array>

namespace kgen::python {
namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object ask(nb::handle function) {
  return checked(PyObject_Vectorcall(function.ptr(), nullptr, 0, nullptr));
}

nb::object ask(nb::handle function, nb::handle argument) {
  PyObject* const only = argument.ptr();
  return checked(PyObject_Vectorcall(function.ptr(), &only, 1, nullptr));
}

nb::object read_property(nb::handle property, nb::handle object) {
  return checked(Py_TYPE(property.ptr())->tp_descr_get(property.ptr(), object.ptr(), nullptr));
}

std::int64_t integer_of(nb::handle number) {
  const std::int64_t value = PyLong_AsLongLong(number.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

}  // namespace

PyTorch::WithoutOverrides::WithoutOverrides(const PyTorch& torch)
    : guard_(torch.helpers_.attr("without_overrides")()) {
  guard_.attr("__enter__")();
}

PyTorch::WithoutOverrides::~WithoutOverrides() {
  Py_XDECREF(PyObject_CallMethod(guard_.ptr(), "__exit__", "OOO", Py_None, Py_None, Py_None));
}

PyTorch::PyTorch(nb::handle helpers) : helpers_(nb::borrow(helpers)) {
  for (int number = 0; number <= static_cast<int>(Dtype::C128); ++number) {
    const std::string name(numpy_name_of(static_cast<Dtype>(number)));
    dtypes_.push_back(nb::getattr(helpers.attr("torch"), name.c_str(), nb::none()));
  }
  // The handle is never closed, and nor is the library by Python.
  void* const library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;
  get_storage_offset_ = reinterpret_cast<CGetter>(dlsym(library, "aoti_torch_get_storage_offset"));
  get_storage_size_ = reinterpret_cast<CGetter>(dlsym(library, "aoti_torch_get_storage_size"));
  native_is_neg_ =
      reinterpret_cast<Predicate>(dlsym(library, "_ZN2at6native6is_negERKNS_6TensorE"));
}

PyTorch::Storage PyTorch::storage_of(nb::handle tensor, Native native) const {
  if (get_storage_offset_ != nullptr && get_storage_size_ != nullptr) {
    Storage storage;
    if (get_storage_offset_(&native, &storage.offset) == 0 &&
        get_storage_size_(&native, &storage.bytes) == 0) {
      return storage;
    }
  }
  return {integer_of(tensor.attr("storage_offset")()),
          integer_of(tensor.attr("untyped_storage")().attr("nbytes")())};
}

bool PyTorch::is_in_mode() const {
  return integer_of(ask(dispatch_modes_)) > 0 || integer_of(ask(function_modes_)) > 0 ||
         ask(is_jit_tracing_).is(Py_True) ||
         integer_of(checked(PyObject_GetAttr(forward_ad_.ptr(), current_level_.ptr()))) >= 0;
}

void PyTorch::refuse_tracing() const {
  helpers_.attr("refuse_tracing")();
}

bool PyTorch::is_plain(nb::handle tensor, const View& view) const {
  const Native native{PyLong_AsVoidPtr(read_property(implementation_, tensor).ptr())};
  return lies_in_storage(tensor, native, view) && !has_lazy_sign(tensor, native, view);
}

bool PyTorch::lies_in_storage(nb::handle tensor, Native native, const View& view) const {
  if (view.size() == 0) return true;
  const auto element_bytes = static_cast<std::int64_t>(size_of(view.dtype()));
  const auto [first, bytes] = storage_of(tensor, native);
  const bool starts_at_null = reinterpret_cast<std::intptr_t>(view.data()) == first * element_bytes;
  if (starts_at_null) return false;

  std::int64_t last = first;  // PyTorch has no negative strides.
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    last += (view.shape()[axis] - 1) * view.strides()[axis];
  }
  return (last + 1) * element_bytes <= bytes;
}

bool PyTorch::has_lazy_sign(nb::handle tensor, Native native, const View& view) const {
  if (native_is_neg_ != nullptr ? native_is_neg_(native) : ask(is_neg_, tensor).is(Py_True))
    return true;
  const bool is_complex = view.dtype() == Dtype::C64 || view.dtype() == Dtype::C128;
  return is_complex && ask(is_conj_, tensor).is(Py_True);
}

bool PyTorch::is_differentiated(nb::handle tensor, bool in_mode) const {
  const bool may_be = in_mode || read_property(requires_grad_, tensor).is(Py_True);
  return may_be && helpers_.attr("is_differentiated")(tensor).is(Py_True);
}

void PyTorch::increment_version(nb::handle tensor) const {
  ask(increment_versions_, checked(PyTuple_Pack(1, tensor.ptr())));
}

nb::object PyTorch::empty(const View& layout) const {
  const Device device = layout.location().device;
  const nb::handle make = device.is_cuda() ? empty_on_gpu_ : empty_on_cpu_;
  const nb::handle dtype = dtypes_.at(static_cast<std::size_t>(layout.dtype()));
  if (make.is_none() || dtype.is_none()) return {};
  if (device.is_cuda() && integer_of(ask(current_gpu_)) != device.ordinal()) return {};
  const nb::tuple shape = tuple_of(layout.shape());
  const nb::tuple strides = tuple_of(layout.strides());
  const std::array arguments{shape.ptr(), strides.ptr(), dtype.ptr()};
  return checked(PyObject_Vectorcall(make.ptr(), arguments.data(), arguments.size(), nullptr));
}

std::string PyTorch::objection_to(nb::handle tensor, const std::string& failure) const {
  return nb::str(helpers_.attr("objection_to")(tensor, failure.c_str())).c_str();
}

}  // namespace kgen::python
