#include "python/calls/function.hpp"

#include <utility>

#include "python/arrays/arrays.hpp"

namespace kgen::python {

Function::Function(Elementwise made)
    : operation(std::move(made)),
      label(operation.label()),
      rule(operation),
      reduction(operation),
      warnings(operation) {
  for (const auto* declarations : {&operation.inputs(), &operation.outputs()}) {
    for (const std::string& declared : *declarations)
      names.push_back(declared.substr(0, declared.find('[')));
  }
  if (!operation.builtin_name().empty()) return;
  does_nothing = !operation.mentions("kgen_check") && !operation.mentions("printf");
  for (std::size_t i = operation.inputs().size(); i < names.size(); ++i) {
    if (operation.subscripts(i) != 0) indexed_output = names[i];
    if (operation.mentions(names[i])) {
      does_nothing = false;
    } else if (unassigned_output.empty()) {
      unassigned_output = names[i];
    }
  }
}

void Function::set_output_dtypes(nb::handle out_dtype) {
  if (out_dtype.is_none()) return;
  check_dtype_count(out_dtype);
  for (std::size_t i = 0; i < operation.outputs().size(); ++i)
    output_dtypes.push_back(dtype_asked(out_dtype, i));
}

void Function::check_counts(std::size_t inputs, std::optional<std::size_t> outputs) const {
  if (inputs != operation.inputs().size()) {
    refuse("{} takes {} inputs, but was given {}", label, operation.inputs().size(), inputs);
  }
  if (outputs && *outputs != operation.outputs().size()) {
    refuse("{} takes {} outputs, but was given {}", label, operation.outputs().size(), *outputs);
  }
  if (!outputs && !indexed_output.empty()) {
    refuse("{}: the output {} is subscripted, so it must exist already; give out=", label,
           indexed_output);
  }
  // An array of the caller's keeps its values, but a new one would be returned uninitialised.
  if (does_nothing || (!outputs && !unassigned_output.empty())) {
    refuse(R"({0} never assigns its output {1}; write "{1} = ...")", label, unassigned_output);
  }
}

void Function::check_dtype_count(nb::handle out_dtype) const {
  const std::size_t outputs = operation.outputs().size();
  if (is_sequence(out_dtype) && nb::len(out_dtype) != outputs)
    refuse("{}: {} dtypes for {} outputs", label, nb::len(out_dtype), outputs);
}

std::optional<Dtype> Function::dtype_asked(nb::handle out_dtype, std::size_t output) {
  const nb::object asked = is_sequence(out_dtype) ? out_dtype[output] : nb::borrow(out_dtype);
  return asked.is_none() ? std::nullopt : std::optional(dtype_from(asked));
}

}  // namespace kgen::python
