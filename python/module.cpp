#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/call.hpp"
#include "python/process.hpp"

namespace kgen::python {
namespace {

using nb::literals::operator""_a;
using Names = std::vector<std::string>;

std::span<PyObject* const> items_of(const nb::tuple& arguments) {
  return {PySequence_Fast_ITEMS(arguments.ptr()), arguments.size()};
}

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

Scalar make_scalar(nb::handle value, nb::handle dtype) {
  const auto number =
      number_from(nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value));
  if (!number) throw nb::type_error("kgen.scalar takes a bool, int, float or complex");
  return number->cast(dtype_from(dtype));
}

void bind_scalar(nb::module_& module) {
  nb::class_<Scalar>(module, "Scalar", "A number with a dtype; see kgen.scalar.")
      .def_prop_ro("dtype", [](const Scalar& scalar) { return name_of(scalar.dtype()); })
      .def("__repr__", &Scalar::text);
  module.def("scalar", &make_scalar, "value"_a, "dtype"_a, "A number converted as a kernel would.");
}

nb::object plan_of(const Inspection& inspection) {
  const std::string json = without_gil([&] { return inspection.explain_json(); });
  return nb::module_::import_("json").attr("loads")(json);
}

void bind_inspection(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> released;
  nb::class_<Inspection>(module, "Inspection", "What a call would run.")
      .def("source", &Inspection::source, "The generated CUDA C++.")
      .def("ptx", &Inspection::ptx, released, "Its PTX.")
      .def("explain", &Inspection::explain, released, "The plan, and what costs speed, in words.")
      .def("plan", &plan_of, "The same as a dict.");
}

nb::object call_function(const Elementwise& operation, const nb::args& arguments, nb::handle out,
                         nb::handle out_dtype) {
  Queue queue(operation);
  const Call call(operation, queue, items_of(arguments), out, out_dtype);
  queue.submit(
      [&](const Context& context) { context.run(operation, call.inputs(), call.outputs()); });
  return call.result();
}

void call_many(const Elementwise& operation, const nb::iterable& calls) {
  Queue queue(operation);
  std::vector<nb::tuple> rows;  // They keep the arrays alive.
  std::vector<OperandSet> sets;
  for (const nb::handle item : calls) {
    if (!is_sequence(item) || nb::len(item) < operation.outputs().size()) {
      throw nb::type_error("each call must be a tuple of the inputs, then the outputs");
    }
    const std::span<PyObject* const> row = items_of(rows.emplace_back(item));
    const std::size_t inputs = row.size() - operation.outputs().size();
    const nb::object outputs = nb::handle(rows.back())[nb::slice(inputs, row.size())];
    sets.push_back(Call(operation, queue, row.first(inputs), outputs, nb::none()).take_operands());
  }
  if (sets.empty()) return;
  queue.submit([&](const Context& context) { context.run_many(operation, sets); });
}

Inspection inspect_function(const Elementwise& operation, const nb::args& arguments, nb::handle out,
                            nb::handle out_dtype, const std::optional<std::string>& arch) {
  Queue queue(operation);
  const Call call(operation, queue, items_of(arguments), out, out_dtype);
  InspectionTarget target{arch.value_or("")};
  if (!arch) {
    const DeviceProperties& device = process_context(queue.device()).properties();
    target = {device.device.is_cuda() ? fmt::format("sm_{}", device.architecture) : "host",
              device.multiprocessors};
  }
  return {process_engine(), operation, call.inputs(), call.outputs(), target};
}

void bind_elementwise(nb::module_& module) {
  nb::class_<Elementwise>(module, "Elementwise", "CUDA C++ statements to run for each element.")
      .def(
          "__init__",
          [](Elementwise* self, const std::string& expression, const Names& inputs,
             const Names& outputs, const std::string& preamble, bool exact, bool fast_math) {
            new (self) Elementwise(expression, inputs, outputs, {preamble, exact, fast_math});
          },
          "expression"_a, "inputs"_a, "outputs"_a, nb::kw_only(), "preamble"_a = "",
          "exact"_a = false, "fast_math"_a = false)
      .def_static(
          "builtin",
          [](const std::string& name, bool exact, bool fast_math) {
            return Elementwise::builtin(name, {"", exact, fast_math});
          },
          "name"_a, nb::kw_only(), "exact"_a = false, "fast_math"_a = false,
          "A built-in with options; kgen.ops has them with the default ones.")
      .def("__call__", &call_function, "inputs"_a, "out"_a = nb::none(), "out_dtype"_a = nb::none(),
           "Queues the work, and returns the output or a tuple of the outputs.")
      .def("many", &call_many, "calls"_a,
           "Queues many calls, each a tuple of its inputs and then its outputs, in a few launches.")
      .def("inspect", &inspect_function, "inputs"_a, "out"_a = nb::none(),
           "out_dtype"_a = nb::none(), "arch"_a = nb::none(),
           "What the same call would run, on the arrays' device or on an arch such as 'sm_90'.")
      .def("__repr__", [](const Elementwise& operation) {
        return fmt::format("<kgen.Elementwise {}>", operation.label());
      });
}

nb::dict counters() {
  nb::dict totals;
  process_engine().counters().for_each(
      [&](const char* name, std::uint64_t n) { totals[name] = n; });
  return totals;
}

void bind_functions(nb::module_& module) {
  module.def("synchronize", &synchronize_all,
             "Waits for every device that kgen has used, and reports a failed kgen_check.");
  module.def("stats", &counters, "Where this process's kernels have come from.");
  module.def(
      "preload",
      [](const std::string& path, std::optional<int> gpu) {
        const Context& context = process_context(gpu ? Device::cuda(*gpu) : Device::host());
        without_gil([&] { context.preload(path); });
      },
      "path"_a, "gpu"_a.none());
  module.def("builtin_names", &Elementwise::builtin_names);
}

}  // namespace
}  // namespace kgen::python

NB_MODULE(_kgen, module) {
  module.attr("__version__") = KGEN_VERSION;
  kgen::python::bind_errors(module);
  kgen::python::bind_scalar(module);
  kgen::python::bind_inspection(module);
  kgen::python::bind_elementwise(module);
  kgen::python::bind_functions(module);
}
