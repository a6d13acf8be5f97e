#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "python/calls/call.hpp"

namespace kgen::python {

/// `kgen.Prepared`: a call whose dtypes, shapes and strides are fixed, with its kernel loaded.
class PreparedCall {
 public:
  PreparedCall(Function& function, const Arguments& arguments);

  const Function& function() const noexcept { return function_; }
  const std::vector<View>& outputs() const noexcept { return given_.outputs; }

  /// Runs it on arrays, which must have the prepared layouts. Returns the output or a tuple.
  nb::object call(const Arguments& arguments);

  /// Runs it on an address or a number for each input, and then an address for each output.
  void launch(std::span<PyObject* const> operands, void* stream);

 private:
  void check_arrays(const Operands& operands) const;
  void check_layout(std::size_t operand, const View* given, const View* prepared) const;
  void convert_numbers(Operands& operands);
  void run(const Context& context, const Operands& operands) const;

  Function function_;
  OperandSet given_;  // As Python had them. Their pointers are not used.
  std::array<Origin, kMaxOperands> origins_{};
  std::vector<Dtype> output_dtypes_;
  bool has_chosen_dtypes_ = false;
  bool may_be_too_narrow_ = false;  // kgen chose an integer dtype for an expression.
  bool can_allocate_ = false;
  Device device_ = Device::host();
  std::optional<Prepared> prepared_;
};

}  // namespace kgen::python
