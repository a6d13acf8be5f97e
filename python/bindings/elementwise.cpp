#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "python/bindings/bindings.hpp"
#include "python/calls/call.hpp"

namespace kgen::python {
namespace {

using Names = std::vector<std::string>;

PyObject* call_slot(PyObject* self, PyObject* inputs, PyObject* keywords) noexcept {
  return run_slot<Function>(self, [&](Function& function) {
    const Arguments arguments = Arguments::parse(function, inputs, keywords);
    Queue queue(function.label, Purpose::Run);
    const Call call(function, queue, arguments);
    queue.submit([&](const Context& context) {
      context.run(call.operation(), call.inputs(), call.outputs());
    });
    note_written(arguments.outputs());
    return call.result();
  });
}

void call_many(Function& function, nb::handle calls, nb::handle axis) {
  // All of a generator's code runs before any array is read, since it might resize one.
  const nb::list items = to_list(calls);
  const InsideKgen inside;
  Queue queue(function.label, Purpose::Run);
  const ManyCalls many(function, queue, items, axis);
  if (many.sets().empty()) return;
  queue.submit([&](const Context& context) { context.run_many(many.operation(), many.sets()); });
  many.note_outputs_written();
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
  if (!dtypes.empty()) saved["out_dtype"] = dtypes;
  if (is_take(operation) && function.reduction.defaults().kind == Axes::Kind::Listed)
    saved["axis"] = function.reduction.defaults().to_python()[0];
  if (operation.reduces()) {
    saved["axis"] = function.reduction.defaults().to_python();
    saved["keepdims"] = function.reduction.defaults().keepdims;
    saved["reduced"] = function.reduction.reduced();
  }
  if (function.order == Order::Keep) saved["order"] = "K";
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
  function.order = order_from(saved.get("order", nb::str("C")));
  function.reduction.set_defaults(saved.get("axis", nb::ellipsis()),
                                  saved.get("keepdims", nb::none()));
  if (operation.reduces()) function.reduction.set_reduced(nb::cast<Names>(saved["reduced"]));
  new (self.p) Function(std::move(function));
}

}  // namespace

nb::class_<Function> bind_elementwise(nb::module_& module) {
  const std::array<PyType_Slot, 2> slots{{{Py_tp_call, reinterpret_cast<void*>(&call_slot)}, {}}};
  return nb::class_<Function>(
             module, "Elementwise", nb::type_slots(slots.data()),
             "CUDA C++ statements to run for each element.\n\n"
             "f(*inputs, out=None, out_dtype=None, order=None) queues the work, and returns the "
             "output or a tuple of the outputs. One with reductions also takes axis= and "
             "keepdims=.")
      .def(
          "__init__",
          [](Function* self, const std::string& expression, const Names& inputs,
             const Names& outputs, const std::string& preamble, bool exact, bool fast_math,
             nb::handle axis, nb::handle keepdims, const Names& reduced, nb::handle out_dtype,
             const std::optional<std::string>& name, nb::handle order) {
            Function function(with_name({expression, inputs, outputs, {preamble, exact, fast_math}},
                                        name.value_or("")));
            function.set_output_dtypes(out_dtype);
            function.order = order_from(order);
            function.reduction.set_defaults(axis, keepdims);
            function.reduction.set_reduced(reduced);
            new (self) Function(std::move(function));
          },
          "expression"_a, "inputs"_a, "outputs"_a, nb::kw_only(), "preamble"_a = "",
          "exact"_a = false, "fast_math"_a = false, "axis"_a.none() = nb::ellipsis(),
          "keepdims"_a = nb::none(), "reduced"_a = nb::tuple(), "out_dtype"_a = nb::none(),
          "name"_a = nb::none(), "order"_a = "C")
      .def_static(
          "builtin",
          [](const std::string& name, bool exact, bool fast_math, nb::handle axis,
             nb::handle keepdims, nb::handle order) {
            Function function(Elementwise::builtin(name, {"", exact, fast_math}));
            function.reduction.set_defaults(axis, keepdims);
            function.order = order_from(order);
            return function;
          },
          "name"_a, nb::kw_only(), "exact"_a = false, "fast_math"_a = false,
          "axis"_a.none() = nb::ellipsis(), "keepdims"_a = nb::none(), "order"_a = "C",
          "A built-in with options; kgen.ops has them with the default ones.")
      .def("many", &call_many, "calls"_a, nb::kw_only(), "axis"_a.none() = nb::ellipsis(),
           "Queues many calls, each a tuple of its inputs and then its outputs, in a few launches.")
      .def("__reduce__", &save_function, kInside)
      .def("__setstate__", &restore_function)
      .def("__repr__", [](const Function& function) {
        return fmt::format("<kgen.Elementwise {}>", function.label);
      });
}

}  // namespace kgen::python
