#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "kgen/context.hpp"
#include "python/function.hpp"
#include "python/queue.hpp"

namespace kgen::python {

/// The Python arguments of one call, turned into operands.
class Call {
 public:
  /// With `out` None, it allocates the outputs. The arguments must outlive it.
  Call(Function& function, Queue& queue, std::span<PyObject* const> arguments, nb::handle out,
       nb::handle out_dtype, const Axes& axes);

  /// The function's, with this call's axes.
  const Elementwise& operation() const noexcept { return *operation_; }
  std::span<const Input> inputs() const noexcept { return inputs_; }
  std::span<const View> outputs() const noexcept { return outputs_; }

  /// The output, or a tuple of them.
  const nb::object& result() const noexcept { return out_; }

  OperandSet operands() const {
    return {{inputs_.begin(), inputs_.end()}, {outputs_.begin(), outputs_.end()}};
  }

 private:
  // The steps, in order.
  void check_counts(std::size_t inputs, std::size_t outputs) const;
  void read_operands(std::span<PyObject* const> arguments, std::span<PyObject* const> outputs);
  void choose_dtypes(nb::handle out_dtype);
  void allocate_outputs(const CallAxes* axes);
  void apply_axes(const Axes& axes);

  void read_scalar(std::size_t input, nb::handle value);

  Function* function_;
  const Elementwise* operation_;
  Queue* queue_;
  std::array<std::byte, 8 * sizeof(Input)> room_;  // Most calls allocate nothing.
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Input> inputs_{&memory_};
  std::pmr::vector<View> outputs_{&memory_};
  std::array<Origin, kMaxOperands> origins_{};
  std::array<Dtype, kMaxOperands> output_dtypes_{};
  nb::handle first_array_;  // Among the inputs. Its framework allocates.
  nb::object out_;          // None, a tuple, or the one array.
};

inline bool is_sequence(nb::handle value) noexcept {
  return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
}

inline std::span<PyObject* const> items_of(nb::handle tuple) noexcept {
  return {PySequence_Fast_ITEMS(tuple.ptr()), static_cast<std::size_t>(Py_SIZE(tuple.ptr()))};
}

/// A Python number's exact value as bool, i64 (u64 if it must be), f64 or c128. None for an int
/// past 64 bits, and for what is no number.
std::optional<Scalar> number_from(nb::handle value);

}  // namespace kgen::python
