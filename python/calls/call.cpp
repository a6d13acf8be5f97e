#include "python/calls/call.hpp"

#include <algorithm>

#include "kgen/result.hpp"

namespace kgen::python {

Call::Call(Function& function, Queue& queue, const Arguments& arguments, OperandSet* as_given)
    : function_(&function),
      operation_(&function.operation),
      queue_(&queue),
      result_(arguments.out) {
  const Axes axes = function.reduction.axes(arguments.axis, arguments.keepdims);
  const Order order = arguments.order.is_none() ? function.order : order_from(arguments.order);
  const bool allocates = result_.is_none();
  if (!allocates && !arguments.out_dtype.is_none()) refuse("give out= or out_dtype=, but not both");

  operands_.read(function, queue, arguments);
  if (as_given != nullptr) as_given->inputs.assign(inputs().begin(), inputs().end());
  choose_dtypes(arguments.out_dtype);
  const std::optional<CallAxes> reduced = choose_axes(axes);
  if (allocates) make_outputs(reduced, order);
  if (as_given != nullptr) as_given->outputs.assign(outputs().begin(), outputs().end());
  if (reduced) add_axes(*reduced);
  operands_.check_gradients(function, queue);
}

void Call::choose_dtypes(nb::handle out_dtype) {
  Function& function = *function_;
  function.check_dtype_count(out_dtype);
  const std::span dtypes(output_dtypes_.data(), function.operation.outputs().size());
  const auto& preset = function.output_dtypes;
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    std::optional<Dtype> dtype =
        result_.is_none() ? Function::dtype_asked(out_dtype, i) : outputs()[i].dtype();
    if (!dtype && !preset.empty()) dtype = preset[i];
    dtypes[i] =
        dtype ? *dtype : function.rule.default_dtype(operands_.numbers(), function.warnings);
  }
  has_chosen_dtypes_ = !result_.is_none() || !out_dtype.is_none() || !preset.empty();
  function.rule.convert(operands_.numbers(), dtypes, has_chosen_dtypes_, function.warnings);
}

std::optional<CallAxes> Call::choose_axes(const Axes& axes) {
  Reduction& reduction = function_->reduction;
  if (!operation_->reduces()) {
    operation_ = &reduction.along(axes);
    return std::nullopt;
  }
  std::size_t rank = 0;
  for (std::size_t i = 0; i < inputs().size(); ++i) {
    const std::size_t own = inputs()[i].view() != nullptr ? inputs()[i].view()->rank() : 0;
    rank = std::max(rank, own - std::min(own, operation_->subscripts(i)));
  }
  for (std::size_t i = 0; i < outputs().size(); ++i) {
    if (!reduction.is_reduced(i)) rank = std::max(rank, outputs()[i].rank());
  }
  operation_ = &reduction.over(axes, rank);
  return CallAxes(*operation_, axes, rank);
}

void Call::make_outputs(const std::optional<CallAxes>& axes, Order order) {
  // Without its axes, a built-in that reduces gives the call's whole shape.
  const std::vector<std::int64_t> shape =
      result_shape(axes ? function_->operation : *operation_, inputs());
  std::vector<std::int64_t> places;
  if (order == Order::Keep) places = places_of_axes(*operation_, inputs(), shape.size());

  const Device device = queue_->device();
  for (std::size_t i = 0; i < operation_->outputs().size(); ++i) {
    const Dtype dtype = output_dtypes_[i];
    if (axes && function_->reduction.is_reduced(i)) {
      const std::vector<std::int64_t> reduced = axes->reduced_shape(shape);
      const std::vector<std::int64_t> kept = axes->on_kept_axes(places);
      operands_.outputs.push_back(dense_layout(dtype, reduced, kept, device));
    } else {
      operands_.outputs.push_back(dense_layout(dtype, shape, places, device));
    }
  }
  if (queue_->purpose() == Purpose::Run) result_ = operands_.allocate_outputs(*function_, *queue_);
}

void Call::add_axes(const CallAxes& axes) {
  for (std::size_t i = 0; i < outputs().size(); ++i) {
    if (function_->reduction.is_reduced(i))
      operands_.outputs[i] = axes.with_reduced_axes(outputs()[i], operation_->outputs()[i]);
  }
  if (axes.adds_axis()) append_unit_axes(*operation_, operands_.inputs, operands_.outputs, 1);
}

ManyCalls::ManyCalls(Function& function, Queue& queue, const nb::list& calls, nb::handle axis)
    : operation_(&function.operation) {
  const std::size_t outputs = function.operation.outputs().size();
  const Axes axes = function.reduction.axes(axis, nb::none());
  for (const nb::handle item : calls) {
    if (!is_sequence(item) || nb::len(item) < outputs) {
      throw nb::type_error("each call must be a tuple of the inputs, then the outputs");
    }
    const std::span<PyObject* const> row = items_of(rows_.emplace_back(item));
    const std::size_t inputs = row.size() - outputs;
    Arguments arguments{.inputs = row.first(inputs), .axis = axis};
    arguments.set_out(nb::handle(rows_.back())[nb::slice(inputs, row.size())]);
    const Call call(function, queue, arguments);
    sets_.push_back(call.operands().to_set());
    operation_ = &call.operation();
  }
  if (!sets_.empty() && axes.kind == Axes::Kind::All)
    operation_ = &function.reduction.over_all(sets_);
}

void ManyCalls::note_outputs_written() const {
  for (const nb::tuple& row : rows_) note_written(items_of(row).last(operation_->outputs().size()));
}

}  // namespace kgen::python
