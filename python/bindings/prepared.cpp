#include "python/calls/prepared.hpp"

#include <nanobind/stl/string.h>

#include <array>

#include "python/arrays/layouts.hpp"
#include "python/bindings/bindings.hpp"

namespace kgen::python {
namespace {

PyObject* call_prepared(PyObject* self, PyObject* inputs, PyObject* keywords) noexcept {
  return run_slot<PreparedCall>(self, [&](PreparedCall& call) {
    return call.call(Arguments::parse(call.function(), inputs, keywords));
  });
}

PyObject* launch_prepared(PyObject* self, PyObject* const* operands, Py_ssize_t count,
                          PyObject* keywords) noexcept {
  return run_slot<PreparedCall>(self, [&](PreparedCall& call) {
    void* stream = nullptr;
    if (keywords != nullptr) {
      for (const nb::handle keyword : items_of(keywords)) {
        if (!is_text(keyword, "stream")) throw nb::type_error("launch's one keyword is stream");
        stream = address_from(operands[count]);
      }
    }
    call.launch({operands, static_cast<std::size_t>(count)}, stream);
    return nb::none();
  });
}

nb::tuple output_specs(const PreparedCall& call) {
  nb::list specs;
  for (const View& output : call.outputs()) specs.append(spec_of(output));
  return nb::tuple(specs);
}

PreparedCall prepare(Function& function, const nb::args& inputs, const nb::kwargs& keywords) {
  return {function, Arguments::parse(function, inputs, keywords)};
}

}  // namespace

void bind_prepared(nb::module_& module, nb::class_<Function>& elementwise) {
  static std::array<PyMethodDef, 2> methods{
      {{"launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(&launch_prepared)),
        METH_FASTCALL | METH_KEYWORDS,
        "launch(*inputs, *outputs, stream=0) takes an address for each array, and trusts it."},
       {}}};
  const std::array<PyType_Slot, 3> slots{
      {{Py_tp_call, reinterpret_cast<void*>(&call_prepared)}, {Py_tp_methods, methods.data()}, {}}};
  copied_as_itself(nb::class_<PreparedCall>(
                       module, "Prepared", nb::type_slots(slots.data()),
                       "A call with fixed dtypes, shapes and strides, and its kernel loaded.\n\n"
                       "call(*inputs, out=None) runs it on arrays that have them."))
      .def_prop_ro("outputs", &output_specs, kInside, "An ArraySpec for each output.")
      .def("__repr__", [](const PreparedCall& call) {
        return fmt::format("<kgen.Prepared {}>", call.function().label);
      });
  elementwise.def("prepare", &prepare, "inputs"_a, "keywords"_a, kInside,
                  "Plans the same call and loads its kernel, but runs nothing.");
}

}  // namespace kgen::python
