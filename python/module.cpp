#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <exception>
#include <stdexcept>
#include <tuple>

#include "kgen/inspection.hpp"
#include "python/call.hpp"
#include "python/process.hpp"

namespace kgen::python {
namespace {

using nb::literals::operator""_a;
using Names = std::vector<std::string>;

const nb::call_guard<InsideKgen> kInside;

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

/// For pickle and copy: make an empty object of the same class, and call `__setstate__` on it.
nb::tuple reduce_to(nb::handle self, nb::handle saved) {
  return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                        nb::make_tuple(self.type()), saved);
}

Scalar make_scalar(nb::handle value, nb::handle dtype) {
  const nb::object plain = nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value);
  const Dtype wanted = dtype_from(dtype);
  if (const std::optional<Scalar> number = number_from(plain)) return number->cast(wanted);
  if (!nb::isinstance<nb::int_>(plain)) {
    throw nb::type_error("kgen.scalar takes a bool, int, float or complex");
  }
  if (wanted != Dtype::F64 && wanted != Dtype::C128) {
    throw std::overflow_error("the integer does not fit 64 bits; pass a float");
  }
  return Scalar(static_cast<double>(nb::float_(plain))).cast(wanted);
}

nb::tuple save_scalar(nb::handle self) {
  const auto& scalar = nb::cast<const Scalar&>(self);
  const nb::bytes bits(scalar.bits().data(), size_of(scalar.dtype()));
  return reduce_to(self, nb::make_tuple(name_of(scalar.dtype()), bits));
}

void restore_scalar(Scalar* self, const std::tuple<std::string, nb::bytes>& saved) {
  const auto& [name, bits] = saved;
  const Dtype dtype = parse_dtype(name);
  if (bits.size() != size_of(dtype)) refuse("a pickled {} has {} bytes", name, bits.size());
  new (self) Scalar(dtype, bits.data());
}

void bind_scalar(nb::module_& module) {
  nb::class_<Scalar>(module, "Scalar", "A number with a dtype; see kgen.scalar.")
      .def_prop_ro("dtype", [](const Scalar& scalar) { return name_of(scalar.dtype()); })
      .def("__reduce__", &save_scalar, kInside)
      .def("__setstate__", &restore_scalar)
      .def("__repr__", &Scalar::text);
  module.def("scalar", &make_scalar, "value"_a, "dtype"_a, kInside,
             "A number converted as a kernel would.");
}

nb::object plan_of(const Inspection& inspection) {
  const std::string json = without_gil([&] { return inspection.explain_json(); });
  return nb::module_::import_("json").attr("loads")(json);
}

void bind_inspection(nb::module_& module) {
  const nb::call_guard<InsideKgen, ReleasedGil> released;
  nb::class_<Inspection>(module, "Inspection", "What a call would run.")
      .def("source", &Inspection::source, "The generated CUDA C++.")
      .def("ptx", &Inspection::ptx, released, "Its PTX.")
      .def("explain", &Inspection::explain, released, "The plan, and what costs speed, in words.")
      .def("plan", &plan_of, kInside, "The same as a dict.");
}

bool is_name(PyObject* name, const char* text) noexcept {
  return PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, text) == 0;
}

nb::object call_function(Function& function, nb::handle arguments, nb::handle keywords) {
  nb::handle out = nb::none();
  nb::handle out_dtype = nb::none();
  nb::handle axis = Py_Ellipsis;
  nb::handle keepdims = nb::none();
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0;
       keywords.is_valid() && PyDict_Next(keywords.ptr(), &at, &name, &value) != 0;) {
    if (is_name(name, "out")) {
      out = value;
    } else if (is_name(name, "out_dtype")) {
      out_dtype = value;
    } else if (is_name(name, "axis")) {
      axis = value;
    } else if (is_name(name, "keepdims")) {
      keepdims = value;
    } else {
      throw nb::type_error(fmt::format("unexpected keyword {}; inputs are positional, and the "
                                       "keywords are out, out_dtype, axis and keepdims",
                                       nb::repr(name).c_str())
                               .c_str());
    }
  }

  Queue queue(function.operation, Purpose::Run);
  const Call call(function, queue, items_of(arguments), out, out_dtype,
                  function.reduction.axes(axis, keepdims));
  queue.submit([&](const Context& context) {
    context.run(call.operation(), call.inputs(), call.outputs());
  });
  if (is_sequence(out)) {
    for (const nb::handle output : items_of(call.result())) note_written(output);
  } else if (!out.is_none()) {
    note_written(out);
  }
  return call.result();
}

/// The type's own slot, which costs less a call than a bound `__call__`.
PyObject* call_slot(PyObject* self, PyObject* arguments, PyObject* keywords) noexcept {
  const InsideKgen inside;
  try {
    if (!nb::inst_ready(self)) throw nb::type_error("Elementwise.__init__ was not called");
    return call_function(*nb::inst_ptr<Function>(self), arguments, keywords).release().ptr();
  } catch (...) {
    // Only a bound function turns a C++ exception into a Python one.
    const auto rethrow = [error = std::current_exception()] { std::rethrow_exception(error); };
    return PyObject_CallNoArgs(nb::cpp_function(rethrow).ptr());
  }
}

void call_many(Function& function, nb::handle calls, nb::handle axis) {
  // All of a generator's code runs before any array is read, since it might resize one.
  const nb::list items = to_list(calls);
  const InsideKgen inside;
  const std::size_t outputs = function.operation.outputs().size();
  const Axes axes = function.reduction.axes(axis, nb::none());
  const Elementwise* operation = nullptr;
  Queue queue(function.operation, Purpose::Run);
  std::vector<nb::tuple> rows;  // They keep the arrays alive.
  std::vector<OperandSet> sets;
  for (const nb::handle item : items) {
    if (!is_sequence(item) || nb::len(item) < outputs) {
      throw nb::type_error("each call must be a tuple of the inputs, then the outputs");
    }
    const std::span<PyObject* const> row = items_of(rows.emplace_back(item));
    const std::size_t inputs = row.size() - outputs;
    const nb::object out = nb::handle(rows.back())[nb::slice(inputs, row.size())];
    const Call call(function, queue, row.first(inputs), out, nb::none(), axes);
    sets.push_back(call.operands());
    operation = &call.operation();
  }
  if (sets.empty()) return;
  if (axes.kind == Axes::Kind::All) operation = &function.reduction.over_all(sets);
  queue.submit([&](const Context& context) { context.run_many(*operation, sets); });
  for (const nb::tuple& row : rows) {
    for (const nb::handle output : items_of(row).last(outputs)) note_written(output);
  }
}

Inspection inspect_function(Function& function, const nb::args& arguments, nb::handle out,
                            nb::handle out_dtype, nb::handle axis, nb::handle keepdims,
                            const std::optional<std::string>& arch) {
  Queue queue(function.operation, Purpose::Inspect);
  const Call call(function, queue, items_of(arguments), out, out_dtype,
                  function.reduction.axes(axis, keepdims));
  InspectionTarget target{arch.value_or("")};
  if (!arch) {
    const DeviceProperties& device = process_context(queue.device()).properties();
    target = {device.device.is_cuda() ? fmt::format("sm_{}", device.architecture) : "host",
              device.multiprocessors};
  }
  return {process_engine(), call.operation(), call.inputs(), call.outputs(), target};
}

/// A pickle holds a dict, so that later releases can add to it.
nb::tuple save_function(nb::handle self) {
  const auto& function = nb::cast<const Function&>(self);
  const Elementwise& operation = function.operation;
  nb::dict saved;
  saved["builtin"] = operation.builtin_name();
  saved["expression"] = operation.expression();
  saved["inputs"] = operation.inputs();
  saved["outputs"] = operation.outputs();
  saved["preamble"] = operation.options().preamble;
  saved["exact"] = operation.options().exact;
  saved["fast_math"] = operation.options().fast_math;
  saved["name"] = operation.kernel_name();
  nb::list dtypes;
  for (const std::optional<Dtype> dtype : function.output_dtypes)
    dtypes.append(dtype ? nb::cast(name_of(*dtype)) : nb::none());
  if (dtypes.size() != 0) saved["out_dtype"] = dtypes;
  if (is_take(operation) && function.reduction.defaults().kind == Axes::Kind::Listed)
    saved["axis"] = function.reduction.defaults().to_python()[0];
  if (operation.reduces()) {
    saved["axis"] = function.reduction.defaults().to_python();
    saved["keepdims"] = function.reduction.defaults().keepdims;
    saved["reduced"] = function.reduction.reduced();
  }
  saved["attributes"] = nb::getattr(self, "__dict__", nb::dict());  // Those of a subclass.
  return reduce_to(self, saved);
}

Elementwise with_name(const Elementwise& operation, const std::string& name) {
  return name.empty() ? operation : operation.named(name);
}

void restore_function(nb::pointer_and_handle<Function> self, const nb::dict& saved) {
  const auto text = [&](const char* key) { return nb::cast<std::string>(saved[key]); };
  const ElementwiseOptions options{text("preamble"), nb::cast<bool>(saved["exact"]),
                                   nb::cast<bool>(saved["fast_math"])};
  if (nb::hasattr(self.h, "__dict__")) self.h.attr("__dict__").attr("update")(saved["attributes"]);
  const Elementwise operation =
      text("builtin").empty() ? Elementwise(text("expression"), nb::cast<Names>(saved["inputs"]),
                                            nb::cast<Names>(saved["outputs"]), options)
                              : Elementwise::builtin(text("builtin"), options);
  Function function(with_name(operation, saved.contains("name") ? text("name") : ""));
  function.set_output_dtypes(saved.get("out_dtype", nb::none()));
  function.reduction.set_defaults(saved.get("axis", nb::ellipsis()),
                                  saved.get("keepdims", nb::none()));
  if (operation.reduces()) function.reduction.set_reduced(nb::cast<Names>(saved["reduced"]));
  new (self.p) Function(std::move(function));
}

void bind_elementwise(nb::module_& module) {
  const std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(&call_slot)}, {}}};
  nb::class_<Function>(
      module, "Elementwise", nb::type_slots(slots.data()),
      "CUDA C++ statements to run for each element.\n\n"
      "f(*inputs, out=None, out_dtype=None) queues the work, and returns the "
      "output or a tuple of the outputs. One with reductions also takes axis= and keepdims=.")
      .def(
          "__init__",
          [](Function* self, const std::string& expression, const Names& inputs,
             const Names& outputs, const std::string& preamble, bool exact, bool fast_math,
             nb::handle axis, nb::handle keepdims, const Names& reduced, nb::handle out_dtype,
             const std::optional<std::string>& name) {
            Function function(with_name({expression, inputs, outputs, {preamble, exact, fast_math}},
                                        name.value_or("")));
            function.set_output_dtypes(out_dtype);
            function.reduction.set_defaults(axis, keepdims);
            function.reduction.set_reduced(reduced);
            new (self) Function(std::move(function));
          },
          "expression"_a, "inputs"_a, "outputs"_a, nb::kw_only(), "preamble"_a = "",
          "exact"_a = false, "fast_math"_a = false, "axis"_a.none() = nb::ellipsis(),
          "keepdims"_a = nb::none(), "reduced"_a = nb::tuple(), "out_dtype"_a = nb::none(),
          "name"_a = nb::none())
      .def_static(
          "builtin",
          [](const std::string& name, bool exact, bool fast_math, nb::handle axis,
             nb::handle keepdims) {
            Function function(Elementwise::builtin(name, {"", exact, fast_math}));
            function.reduction.set_defaults(axis, keepdims);
            return function;
          },
          "name"_a, nb::kw_only(), "exact"_a = false, "fast_math"_a = false,
          "axis"_a.none() = nb::ellipsis(), "keepdims"_a = nb::none(),
          "A built-in with options; kgen.ops has them with the default ones.")
      .def("many", &call_many, "calls"_a, nb::kw_only(), "axis"_a.none() = nb::ellipsis(),
           "Queues many calls, each a tuple of its inputs and then its outputs, in a few launches.")
      .def("inspect", &inspect_function, "inputs"_a, "out"_a = nb::none(),
           "out_dtype"_a = nb::none(), "axis"_a.none() = nb::ellipsis(), "keepdims"_a = nb::none(),
           "arch"_a = nb::none(), kInside,
           "What the same call would run, on the arrays' device or on an arch such as 'sm_90'.")
      .def("__reduce__", &save_function, kInside)
      .def("__setstate__", &restore_function)
      .def("__repr__", [](const Function& function) {
        return fmt::format("<kgen.Elementwise {}>", function.operation.label());
      });
}

nb::dict counters() {
  nb::dict totals;
  process_engine().counters().for_each(
      [&](const char* name, std::uint64_t n) { totals[name] = n; });
  return totals;
}

void bind_functions(nb::module_& module) {
  module.def("synchronize", &synchronize_all, kInside,
             "Waits for every device that kgen has used, and reports a failed kgen_check.");
  module.def("stats", &counters, "Where this process's kernels have come from.");
  module.def(
      "preload",
      [](const std::string& path, std::optional<int> gpu) {
        const Context& context = process_context(gpu ? Device::cuda(*gpu) : Device::host());
        without_gil([&] { context.preload(path); });
      },
      "path"_a, "gpu"_a.none(), kInside);
  module.def("builtin_names", &Elementwise::builtin_names);
}

}  // namespace
}  // namespace kgen::python

NB_MODULE(_kgen, module) {
  module.attr("__version__") = KGEN_VERSION;
  kgen::python::watch_exit();
  kgen::python::in_forked_child(kgen::python::forget_gpus);
  kgen::python::bind_errors(module);
  kgen::python::bind_scalar(module);
  kgen::python::bind_inspection(module);
  kgen::python::bind_elementwise(module);
  kgen::python::bind_functions(module);
}
