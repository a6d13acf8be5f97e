#include "python/bindings/bindings.hpp"
#include "python/process.hpp"

namespace kgen::python {
namespace {

/// Later ones are tried first, so each must follow its base.
void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<InvalidArgument> invalid(module, "InvalidArgument",
                                               nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  const nb::exception<CompileError> compile(module, "CompileError", error);
  const nb::exception<Unavailable> unavailable(module, "Unavailable", error);
  const nb::exception<CheckFailed> check(module, "CheckFailed", error);
  const nb::exception<DeviceError> device(module, "DeviceError", error);
  const nb::exception<OutOfMemory> memory(module, "OutOfMemory",
                                          nb::make_tuple(device, nb::handle(PyExc_MemoryError)));
}

void bind_all(nb::module_& module) {
  bind_errors(module);
  bind_scalar(module);
  nb::class_<Function> elementwise = bind_elementwise(module);
  bind_inspection(module, elementwise);
  bind_prepared(module, elementwise);
  bind_shipping(module, elementwise);
  bind_source_module(module);
  bind_engine(module);
}

}  // namespace
}  // namespace kgen::python

NB_MODULE(_kgen, module) {
  module.attr("__version__") = KGEN_VERSION;
  kgen::python::watch_exit();
  kgen::python::in_forked_child(kgen::python::forget_gpus);
  kgen::python::bind_all(module);
}
