// The module's classes and functions. python/kgen/_kgen.pyi has their signatures.
#pragma once

#include <exception>

#include "python/calls/function.hpp"

namespace kgen::python {

using nb::literals::operator""_a;

inline const nb::call_guard<InsideKgen> kInside;

void bind_scalar(nb::module_& module);
nb::class_<Function> bind_elementwise(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_source_module(nb::module_& module);

// Each of these binds a class, and the methods of `Elementwise` that make one.
void bind_inspection(nb::module_& module, nb::class_<Function>& elementwise);
void bind_prepared(nb::module_& module, nb::class_<Function>& elementwise);
void bind_shipping(nb::module_& module, nb::class_<Function>& elementwise);

/// The body of a type's own slot or C method, which costs less a call than a bound function.
template <class Self, class Body>
PyObject* run_slot(PyObject* self, const Body& body) noexcept {
  const InsideKgen inside;
  try {
    if (!nb::inst_ready(self)) throw nb::type_error("the object's __init__ was not called");
    return body(*nb::inst_ptr<Self>(self)).release().ptr();
  } catch (...) {
    // Only a bound function turns a C++ exception into a Python one.
    const auto rethrow = [error = std::current_exception()] { std::rethrow_exception(error); };
    return PyObject_CallNoArgs(nb::cpp_function(rethrow).ptr());
  }
}

/// For a class whose objects never change, so that a model which holds one can be copied.
template <class T>
nb::class_<T> copied_as_itself(nb::class_<T> type) {
  return type.def("__copy__", [](nb::object self) { return self; })
      .def("__deepcopy__", [](nb::object self, nb::handle /*memo*/) { return self; });
}

/// For pickle and copy: make an empty object of the same class, and call `__setstate__` on it.
inline nb::tuple reduce_to(nb::handle self, nb::handle saved) {
  return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                        nb::make_tuple(self.type()), saved);
}

}  // namespace kgen::python
