#pragma once

#include <optional>
#include <span>
#include <vector>

#include "python/queue.hpp"

namespace kgen::python {

/// The Python arguments of one call, turned into operands.
class Call {
 public:
  /// With `out` None, it allocates the outputs. The arguments must outlive it.
  Call(const Elementwise& operation, Queue& queue, std::span<PyObject* const> arguments,
       nb::handle out, nb::handle out_dtype);

  const std::vector<Input>& inputs() const noexcept { return inputs_; }
  const std::vector<View>& outputs() const noexcept { return outputs_; }

  /// The output, or a tuple of them.
  const nb::object& result() const noexcept { return out_; }

  OperandSet take_operands() && { return {std::move(inputs_), std::move(outputs_)}; }

 private:
  /// An argument, which is an array if it has a producer.
  struct Slot {
    nb::handle object;
    const Producer* producer;
    bool weak = false;  ///< It is a Python number, whose dtype depends on the arrays.
  };

  void import_arrays(std::span<PyObject* const> arguments, nb::handle out);
  void convert_scalars();
  void allocate_outputs(nb::handle out_dtype);

  const Elementwise* operation_;
  Queue* queue_;
  std::vector<Slot> slots_;  // One for each input.
  std::vector<Input> inputs_;
  std::vector<View> outputs_;
  nb::object out_;  // A tuple, or the one array.
};

inline bool is_sequence(nb::handle value) noexcept {
  return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
}

/// A Python number as bool, i64 (u64 if it must be), f64 or c128. None for anything else.
std::optional<Scalar> number_from(nb::handle value);

}  // namespace kgen::python
