#include "python/calls/operands.hpp"

#include <algorithm>

namespace kgen::python {
namespace {

/// Python's own numbers, and not subclasses such as `numpy.float64`, which have a dtype.
bool is_python_number(nb::handle value) {
  PyObject* const object = value.ptr();
  return PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object);
}

}  // namespace

std::optional<Scalar> number_from(nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyComplex_Check(object)) {
    return std::complex<double>(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  }
  if (!PyLong_Check(object)) return std::nullopt;
  if (std::int64_t number = 0; nb::try_cast(value, number)) return number;
  if (std::uint64_t number = 0; nb::try_cast(value, number)) return number;
  return std::nullopt;
}

const Producer* array_producer(nb::handle value) {
  return is_python_number(value) ? nullptr : Producer::of(value);
}

Scalar scalar_from(nb::handle value, Origin& origin) {
  if (is_python_number(value)) {
    const std::optional<Scalar> exact = number_from(value);
    origin = exact ? Origin::Number : Origin::HugeInt;
    return exact ? *exact : Scalar(static_cast<double>(nb::float_(value)));
  }
  const nb::object typed =
      nb::isinstance<Scalar>(value) ? nb::borrow(value) : frameworks().attr("as_scalar")(value);
  if (typed.is_none()) refuse_type("an array with __dlpack__, or a number", value);
  origin = Origin::Typed;
  return nb::cast<const Scalar&>(typed);
}

void Operands::read(const Function& function, Queue& queue, const Arguments& arguments) {
  const std::span<PyObject* const> given_outputs = arguments.outputs();
  function.check_counts(arguments.inputs.size(), arguments.out.is_none()
                                                     ? std::nullopt
                                                     : std::optional(given_outputs.size()));
  inputs.assign(arguments.inputs.size(), Input(false));
  if (!given_outputs.empty())
    outputs.assign(given_outputs.size(), View(nullptr, Dtype::Bool, {}, Device::host()));

  // The arrays that can name a stream go first, since the others must be told which it is.
  for (const bool naming : {true, false}) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Producer* const producer = Producer::of(given_outputs[i]);
      if (producer == nullptr) refuse_type("an array with __dlpack__ as out", given_outputs[i]);
      if (producer->names_stream() == naming)
        outputs[i] = queue.import(given_outputs[i], *producer);
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const nb::handle argument = arguments.inputs[i];
      const Producer* const producer = array_producer(argument);
      if (producer == nullptr) {
        if (naming) read_scalar(function, i, argument);
        continue;
      }
      if (!first_array.is_valid() && producer->protocol == Protocol::Dlpack) first_array = argument;
      if (producer->names_stream() == naming) inputs[i] = queue.import(argument, *producer);
    }
  }

  const auto is_array = [](const Input& input) { return input.view() != nullptr; };
  if (outputs.empty() && std::none_of(inputs.begin(), inputs.end(), is_array)) {
    refuse("{}: with no array among the inputs, give out=", function.label);
  }
}

void Operands::read_scalar(const Function& function, std::size_t input, nb::handle value) {
  if (value.is_none() && function.rule.takes_none(input)) {
    origins[input] = Origin::NoBound;
  } else {
    inputs[input] = scalar_from(value, origins[input]);
  }
}

nb::object Operands::allocate_outputs(const Function& function, Queue& queue) {
  if (!first_array.is_valid()) {
    refuse("{}: kgen cannot allocate for arrays that have only __cuda_array_interface__; give out=",
           function.label);
  }
  const auto allocate = [&](View& output) {
    nb::object array;
    output = queue.allocate(first_array, output, array);
    return array;
  };
  if (outputs.size() == 1) return allocate(outputs[0]);
  nb::list arrays;
  for (View& output : outputs) arrays.append(allocate(output));
  return nb::tuple(arrays);
}

void Operands::check_gradients(Function& function, const Queue& queue) const {
  const auto is_float = [](const View& view) { return kind_of(view.dtype()) >= DtypeKind::Float; };
  if (queue.saw_gradient() && std::any_of(outputs.begin(), outputs.end(), is_float)) {
    function.warnings.give_once(Warnings::LostGradient, [] {
      return "a tensor requires grad, but autograd does not see this call, so no gradient flows "
             "through it; call it in a torch.autograd.Function or under torch.no_grad(), or pass "
             "tensor.detach()";
    });
  }
}

}  // namespace kgen::python
