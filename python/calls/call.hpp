#pragma once

#include <array>
#include <span>
#include <vector>

#include "python/calls/operands.hpp"

namespace kgen::python {

/// The Python arguments of one call, turned into what the C++ API takes.
class Call {
 public:
  /// Outputs that are not given are allocated or, if the call is only described, have no memory.
  /// `as_given` gets the operands as Python has them, before numbers are converted or axes added.
  Call(Function& function, Queue& queue, const Arguments& arguments,
       OperandSet* as_given = nullptr);

  /// The function's, with this call's axes.
  const Elementwise& operation() const noexcept { return *operation_; }
  std::span<const Input> inputs() const noexcept { return operands_.inputs; }
  std::span<const View> outputs() const noexcept { return operands_.outputs; }
  const Operands& operands() const noexcept { return operands_; }

  /// Whether the caller gave any of the outputs' dtypes.
  bool has_chosen_dtypes() const noexcept { return has_chosen_dtypes_; }

  /// The output, or a tuple of them.
  const nb::object& result() const noexcept { return result_; }

 private:
  // The steps, in order.
  void choose_dtypes(nb::handle out_dtype);
  std::optional<CallAxes> choose_axes(const Axes& axes);
  void make_outputs(const std::optional<CallAxes>& axes, Order order);
  void add_axes(const CallAxes& axes);

  Function* function_;
  const Elementwise* operation_;
  Queue* queue_;
  Operands operands_;
  std::array<Dtype, kMaxOperands> output_dtypes_{};
  bool has_chosen_dtypes_ = false;
  nb::object result_;
};

/// The calls of a multi-tensor call, each a sequence of its inputs and then its outputs.
class ManyCalls {
 public:
  ManyCalls(Function& function, Queue& queue, const nb::list& calls, nb::handle axis);

  const Elementwise& operation() const noexcept { return *operation_; }
  const std::vector<OperandSet>& sets() const noexcept { return sets_; }

  void note_outputs_written() const;

 private:
  const Elementwise* operation_;
  std::vector<nb::tuple> rows_;  // They keep the arrays alive.
  std::vector<OperandSet> sets_;
};

}  // namespace kgen::python
