#include "python/calls/prepared.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace kgen::python {
namespace {

/// A null view stands for a number.
std::string describe_layout(const View* view) {
  if (view == nullptr) return "a number";
  return fmt::format("{}[{}]:[{}]", name_of(view->dtype()), fmt::join(view->shape(), ","),
                     fmt::join(view->strides(), ","));
}

}  // namespace

PreparedCall::PreparedCall(Function& function, const Arguments& arguments) : function_(function) {
  Queue queue(function.label, Purpose::Describe);
  const Call call(function, queue, arguments, &given_);
  function_.warnings = function.warnings;
  origins_ = call.operands().origins;
  for (const View& output : given_.outputs) output_dtypes_.push_back(output.dtype());
  has_chosen_dtypes_ = call.has_chosen_dtypes();
  may_be_too_narrow_ = !has_chosen_dtypes_ && function.operation.builtin_name().empty() &&
                       kind_of(output_dtypes_.front()) < DtypeKind::Float;
  can_allocate_ = std::all_of(given_.outputs.begin(), given_.outputs.end(), is_dense);
  device_ = queue.device();
  const Context context = queue.context();
  prepared_ =
      without_gil([&] { return context.prepare(call.operation(), call.inputs(), call.outputs()); });
}

nb::object PreparedCall::call(const Arguments& arguments) {
  if (!arguments.out_dtype.is_none() || arguments.axis.ptr() != Py_Ellipsis ||
      !arguments.keepdims.is_none() || !arguments.order.is_none()) {
    throw nb::type_error("a prepared call takes only operands and out=; prepare takes the options");
  }
  Queue queue(function_.label, Purpose::Run);
  Operands operands;
  operands.read(function_, queue, arguments);
  if (queue.device() != device_) {
    refuse("{} was prepared for {}, but the arrays are on {}", function_.label, name_of(device_),
           name_of(queue.device()));
  }

  nb::object result = arguments.out;
  if (result.is_none()) {
    if (!can_allocate_) refuse("{}: a prepared output is not dense; give out=", function_.label);
    operands.outputs.assign(given_.outputs.begin(), given_.outputs.end());
    result = operands.allocate_outputs(function_, queue);
  }
  check_arrays(operands);
  convert_numbers(operands);
  operands.check_gradients(function_, queue);
  queue.submit([&](const Context& context) { run(context, operands); });
  note_written(arguments.outputs());
  return result;
}

void PreparedCall::launch(std::span<PyObject* const> given, void* stream) {
  const std::size_t inputs = given_.inputs.size();
  if (given.size() != function_.names.size()) {
    refuse("{}: launch takes {}, but was given {} operands", function_.label,
           fmt::join(function_.names, ", "), given.size());
  }
  Operands operands;
  operands.inputs.assign(given_.inputs.begin(), given_.inputs.end());
  operands.outputs.assign(given_.outputs.begin(), given_.outputs.end());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (i >= inputs) {
      operands.outputs[i - inputs] = given_.outputs[i - inputs].at(address_from(given[i]));
    } else if (const View* const view = given_.inputs[i].view()) {
      operands.inputs[i] = view->at(address_from(given[i]));
    } else {
      operands.read_scalar(function_, i, given[i]);
    }
  }
  convert_numbers(operands);
  const Context context = process_context(device_).on(stream);
  without_gil([&] { run(context, operands); });
}

void PreparedCall::check_arrays(const Operands& operands) const {
  const std::size_t inputs = given_.inputs.size();
  for (std::size_t i = 0; i < inputs; ++i) {
    check_layout(i, operands.inputs[i].view(), given_.inputs[i].view());
  }
  for (std::size_t i = 0; i < given_.outputs.size(); ++i) {
    check_layout(inputs + i, &operands.outputs[i], &given_.outputs[i]);
    if (operands.outputs[i].read_only())
      refuse("{}: the output {} is read-only", function_.label, function_.names[inputs + i]);
  }
}

void PreparedCall::check_layout(std::size_t operand, const View* given,
                                const View* prepared) const {
  const bool are_arrays = given != nullptr && prepared != nullptr;
  if (are_arrays ? have_same_layout(*given, *prepared) : given == prepared) return;
  refuse("{}: {} was prepared as {}, but is {}", function_.label, function_.names[operand],
         describe_layout(prepared), describe_layout(given));
}

/// Each number first becomes like the one that was prepared, and then goes the way that one did.
void PreparedCall::convert_numbers(Operands& operands) {
  for (std::size_t i = 0; i < given_.inputs.size(); ++i) {
    const Scalar* const prepared = given_.inputs[i].scalar();
    if (prepared == nullptr) continue;
    if ((operands.origins[i] == Origin::NoBound) != (origins_[i] == Origin::NoBound)) {
      refuse("{}: {} must be None if, and only if, it was prepared so", function_.label,
             function_.names[i]);
    }
    if (origins_[i] == Origin::NoBound) continue;
    const Scalar& number = *operands.inputs[i].scalar();
    const std::optional<Scalar> fitted = fit_into(number, prepared->dtype());
    if (!fitted) {
      refuse("{}: {} was prepared as {}, which cannot hold {}", function_.label, function_.names[i],
             name_of(prepared->dtype()), number.text());
    }
    operands.inputs[i] = *fitted;
  }
  operands.origins = origins_;
  // The dtype is the prepared one. Choosing it again warns if it cannot hold a new number.
  if (may_be_too_narrow_) function_.rule.default_dtype(operands.numbers(), function_.warnings);
  function_.rule.convert(operands.numbers(), output_dtypes_, has_chosen_dtypes_,
                         function_.warnings);
}

void PreparedCall::run(const Context& context, const Operands& operands) const {
  StackMemory memory;
  std::pmr::vector<Argument> inputs(memory.resource());
  std::pmr::vector<void*> outputs(memory.resource());
  inputs.reserve(operands.inputs.size());
  outputs.reserve(operands.outputs.size());
  for (const Input& input : operands.inputs) {
    inputs.push_back(input.view() != nullptr ? Argument(input.view()->data()) : *input.scalar());
  }
  for (const View& output : operands.outputs) outputs.push_back(const_cast<void*>(output.data()));
  context.run(*prepared_, inputs, outputs);
}

}  // namespace kgen::python
