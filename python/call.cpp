#include "python/call.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <utility>

#include "kgen/result.hpp"

namespace kgen::python {
namespace {

[[noreturn]] void refuse_type(const char* wanted, nb::handle value) {
  throw nb::type_error(
      fmt::format("expected {}, not {}", wanted, nb::inst_name(value).c_str()).c_str());
}

/// Python's own numbers, and not subclasses such as `numpy.float64`, which have a dtype.
bool is_python_number(nb::handle value) {
  PyObject* const object = value.ptr();
  return PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object);
}

void check_dtype_count(const Elementwise& operation, nb::handle out_dtype) {
  const std::size_t outputs = operation.outputs().size();
  if (is_sequence(out_dtype) && nb::len(out_dtype) != outputs)
    refuse("{}: {} dtypes for {} outputs", operation.label(), nb::len(out_dtype), outputs);
}

std::optional<Dtype> dtype_asked(nb::handle out_dtype, std::size_t output) {
  const nb::object asked = is_sequence(out_dtype) ? out_dtype[output] : nb::borrow(out_dtype);
  return asked.is_none() ? std::nullopt : std::optional(dtype_from(asked));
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

Function::Function(Elementwise made)
    : operation(std::move(made)), rule(operation), reduction(operation), warnings(operation) {
  if (!operation.builtin_name().empty()) return;
  does_nothing = !operation.mentions("kgen_check") && !operation.mentions("printf");
  for (const std::string& declared : operation.outputs()) {
    const std::string output = declared.substr(0, declared.find('['));
    if (output != declared) indexed_output = output;
    if (operation.mentions(output)) {
      does_nothing = false;
    } else if (unassigned_output.empty()) {
      unassigned_output = output;
    }
  }
}

void Function::set_output_dtypes(nb::handle out_dtype) {
  if (out_dtype.is_none()) return;
  check_dtype_count(operation, out_dtype);
  for (std::size_t i = 0; i < operation.outputs().size(); ++i)
    output_dtypes.push_back(dtype_asked(out_dtype, i));
}

Call::Call(Function& function, Queue& queue, std::span<PyObject* const> arguments, nb::handle out,
           nb::handle out_dtype, const Axes& axes)
    : function_(&function),
      operation_(&function.operation),
      queue_(&queue),
      out_(is_sequence(out) ? nb::tuple(out) : nb::borrow(out)) {
  const bool allocates = out.is_none();
  if (!allocates && !out_dtype.is_none()) refuse("give out= or out_dtype=, but not both");
  PyObject* const only = out.ptr();
  const auto outputs = is_sequence(out) ? items_of(out_) : std::span(&only, allocates ? 0 : 1);

  check_counts(arguments.size(), outputs.size());
  read_operands(arguments, outputs);
  choose_dtypes(out_dtype);
  if (operation_->reduces()) {
    apply_axes(axes);
  } else {
    operation_ = &function.reduction.along(axes);
    if (allocates) allocate_outputs(nullptr);
  }

  const auto is_float = [](const View& view) { return kind_of(view.dtype()) >= DtypeKind::Float; };
  if (queue.saw_gradient() && std::any_of(outputs_.begin(), outputs_.end(), is_float)) {
    function.warnings.give_once(Warnings::LostGradient, [] {
      return "a tensor requires grad, but autograd does not see this call, so no gradient flows "
             "through it; call it in a torch.autograd.Function or under torch.no_grad(), or pass "
             "tensor.detach()";
    });
  }
}

void Call::check_counts(std::size_t inputs, std::size_t outputs) const {
  const Elementwise& operation = function_->operation;
  if (inputs != operation.inputs().size()) {
    refuse("{} takes {} inputs, but was given {}", operation.label(), operation.inputs().size(),
           inputs);
  }
  if (!out_.is_none() && outputs != operation.outputs().size()) {
    refuse("{} takes {} outputs, but was given {}", operation.label(), operation.outputs().size(),
           outputs);
  }
  if (out_.is_none() && !function_->indexed_output.empty()) {
    refuse("{}: the output {} is subscripted, so it must exist already; give out=",
           operation.label(), function_->indexed_output);
  }
  // An array of the caller's keeps its values, but a new one would be returned uninitialised.
  const std::string& unassigned = function_->unassigned_output;
  if (function_->does_nothing || (out_.is_none() && !unassigned.empty())) {
    refuse(R"({0} never assigns its output {1}; write "{1} = ...")", operation.label(), unassigned);
  }
}

void Call::read_operands(std::span<PyObject* const> arguments, std::span<PyObject* const> outputs) {
  inputs_.assign(arguments.size(), Input(false));
  outputs_.assign(outputs.size(), View(nullptr, Dtype::Bool, {}, Device::host()));

  // The arrays that can name a stream go first, since the others must be told which it is.
  for (const bool with_streams : {true, false}) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Producer* const producer = Producer::of(outputs[i]);
      if (producer == nullptr) refuse_type("an array with __dlpack__ as out", outputs[i]);
      if (producer->has_streams() == with_streams)
        outputs_[i] = queue_->import(outputs[i], *producer);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const nb::handle argument = arguments[i];
      const Producer* const producer =
          is_python_number(argument) ? nullptr : Producer::of(argument);
      if (producer == nullptr) {
        if (with_streams) read_scalar(i, argument);
        continue;
      }
      if (!first_array_.is_valid()) first_array_ = argument;
      if (producer->has_streams() == with_streams) inputs_[i] = queue_->import(argument, *producer);
    }
  }
}

void Call::read_scalar(std::size_t input, nb::handle value) {
  if (is_python_number(value)) {
    const std::optional<Scalar> exact = number_from(value);
    origins_[input] = exact ? Origin::Number : Origin::HugeInt;
    inputs_[input] = exact ? *exact : Scalar(static_cast<double>(nb::float_(value)));
  } else if (value.is_none() && function_->rule.takes_none(input)) {
    origins_[input] = Origin::NoBound;
  } else {
    const nb::object typed =
        nb::isinstance<Scalar>(value) ? nb::borrow(value) : frameworks().attr("as_scalar")(value);
    if (typed.is_none()) refuse_type("an array with __dlpack__, or a number", value);
    inputs_[input] = nb::cast<const Scalar&>(typed);
  }
}

void Call::choose_dtypes(nb::handle out_dtype) {
  const Elementwise& operation = function_->operation;
  const DtypeRule::Inputs inputs{inputs_, {origins_.data(), inputs_.size()}};
  const std::span dtypes(output_dtypes_.data(), operation.outputs().size());
  if (out_.is_none() && !first_array_.is_valid()) {
    refuse("{}: with no array among the inputs, give out=", operation.label());
  }
  check_dtype_count(operation, out_dtype);
  const auto& preset = function_->output_dtypes;

  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    std::optional<Dtype> dtype = out_.is_none() ? dtype_asked(out_dtype, i) : outputs_[i].dtype();
    if (!dtype && !preset.empty()) dtype = preset[i];
    dtypes[i] = dtype ? *dtype : function_->rule.default_dtype(inputs, function_->warnings);
  }
  const bool chosen = !out_.is_none() || !out_dtype.is_none() || !preset.empty();
  function_->rule.convert(inputs, dtypes, chosen, function_->warnings);
}

void Call::apply_axes(const Axes& axes) {
  Reduction& reduction = function_->reduction;
  std::size_t rank = 0;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const std::size_t own = inputs_[i].view() != nullptr ? inputs_[i].view()->rank() : 0;
    rank = std::max(rank, own - std::min(own, operation_->subscripts(i)));
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (!reduction.is_reduced(i)) rank = std::max(rank, outputs_[i].rank());
  }
  operation_ = &reduction.over(axes, rank);
  const CallAxes call(*operation_, axes, rank);
  if (out_.is_none()) allocate_outputs(&call);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    if (reduction.is_reduced(i))
      outputs_[i] = call.with_reduced_axes(outputs_[i], operation_->outputs()[i]);
  }
  if (call.adds_axis()) append_unit_axes(*operation_, inputs_, outputs_, 1);
}

void Call::allocate_outputs(const CallAxes* axes) {
  // Without its axes, a built-in that reduces gives the call's whole shape.
  const std::vector<std::int64_t> shape =
      result_shape(axes != nullptr ? function_->operation : *operation_, inputs());
  const std::size_t count = function_->operation.outputs().size();
  nb::list arrays;
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_reduced = axes != nullptr && function_->reduction.is_reduced(i);
    const nb::object array =
        frameworks().attr("empty")(first_array_, is_reduced ? axes->reduced_shape(shape) : shape,
                                   numpy_name_of(output_dtypes_[i]));
    const Producer* const producer = Producer::of(array);
    if (producer == nullptr) refuse_type("the framework to allocate an array", array);
    outputs_.push_back(queue_->import(array, *producer));
    arrays.append(array);
  }
  out_ = count == 1 ? nb::object(arrays[0]) : nb::tuple(arrays);
}

}  // namespace kgen::python
