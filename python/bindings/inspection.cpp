#include "kgen/inspection.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "python/arrays/layouts.hpp"
#include "python/bindings/bindings.hpp"
#include "python/calls/call.hpp"

namespace kgen::python {
namespace {

InspectionTarget target_of(Device device) {
  const DeviceProperties& properties = process_context(device).properties();
  return {device.is_cuda() ? fmt::format("sm_{}", properties.architecture) : "host",
          properties.multiprocessors};
}

Inspection inspect(Function& function, const nb::args& inputs,
                   const std::optional<std::string>& arch, const nb::kwargs& keywords) {
  Queue queue(function.label, Purpose::Describe);
  const Call call(function, queue, Arguments::parse(function, inputs, keywords));
  return {process_engine(), call.operation(), call.inputs(), call.outputs(),
          arch ? InspectionTarget{*arch} : target_of(queue.device())};
}

template <std::string (Inspection::*kText)() const>
std::string compiled_text(const Inspection& inspection) {
  return interruptibly([inspection] { return (inspection.*kText)(); });
}

nb::object plan_of(const Inspection& inspection) {
  const std::string json = compiled_text<&Inspection::explain_json>(inspection);
  return nb::module_::import_("json").attr("loads")(json);
}

}  // namespace

void bind_inspection(nb::module_& module, nb::class_<Function>& elementwise) {
  copied_as_itself(nb::class_<Inspection>(module, "Inspection", "What a call would run."))
      .def("source", &Inspection::source, "The generated CUDA C++.")
      .def("ptx", &compiled_text<&Inspection::ptx>, kInside, "Its PTX.")
      .def("explain", &compiled_text<&Inspection::explain>, kInside,
           "The plan, and what costs speed, in words.")
      .def("plan", &plan_of, kInside, "The same as a dict.");
  elementwise.def(
      "inspect", &inspect, "inputs"_a, "arch"_a = nb::none(), "keywords"_a, kInside,
      "What the same call would run, on the arrays' device or on an arch such as 'sm_90'.");
  module.def(
      "arch_of", [](nb::handle device) { return target_of(device_from(device)).arch; }, kInside);
}

}  // namespace kgen::python
