#include "codegen/lower/lower.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "codegen/lower/check.hpp"
#include "codegen/lower/reshape.hpp"
#include "codegen/ops/builtins.hpp"
#include "codegen/types/dtype.hpp"
#include "support/fail.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {
namespace {

void launch_copy(const Operation& copy, const View& source, const View& target, Steps& steps) {
  const Input input(source);
  steps.launch(copy, {{&input, 1}, {&target, 1}});
}

void* temporary_for(const Operation& operation, const View& view, Steps& steps) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(view.size(), info(view.dtype()).size, &bytes)) {
    fail("{}: a temporary of {} elements is over the limit of 2^62 bytes", operation.label(),
         view.size());
  }
  return steps.temporary(bytes);
}

/// A dense copy of an input's distinct elements, with its axes in the same order in memory.
ViewPair stand_in(const Operation& operation, const View& input, Device device, Steps& steps) {
  std::vector<std::int64_t> shape(input.shape().begin(), input.shape().end());
  std::vector<std::int64_t> strides(input.rank());
  std::vector<std::size_t> axes;
  for (std::size_t axis = input.rank(); axis-- > 0;) {
    if (input.strides()[axis] == 0) shape[axis] = 1;
    if (shape[axis] != 1) axes.push_back(axis);
  }
  std::sort(axes.begin(), axes.end(), [&](std::size_t a, std::size_t b) {
    return std::abs(input.strides()[a]) < std::abs(input.strides()[b]);
  });
  std::int64_t stride = 1;
  for (const std::size_t axis : axes) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  const View source(input.data(), input.dtype(), shape, input.strides(), input.location());
  return {source,
          View(temporary_for(operation, source, steps), input.dtype(), shape, strides, device)};
}

void launch_staged(const Operation& operation, Operands operands, std::uint64_t staged,
                   Steps& steps) {
  const Device device = operands.outputs.front().location().device;
  std::vector<Input> inputs(operands.inputs.begin(), operands.inputs.end());
  std::vector<ViewPair> copies;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if ((staged >> i & 1) == 0) continue;
    copies.push_back(stand_in(operation, *inputs[i].view(), device, steps));
    inputs[i] = copies.back().target;
  }
  for (const ViewPair& copy : copies) {
    launch_copy(copy_operation(), copy.source, copy.target, steps);
  }
  steps.launch(operation, {inputs, operands.outputs});
}

void lower_elementwise(const Operation& operation, Operands operands, Steps& steps) {
  if (const std::uint64_t staged = inputs_at_risk(operands); staged != 0) {
    launch_staged(operation, operands, staged, steps);
  } else {
    steps.launch(operation, operands);
  }
}

void lower_reshape(const Operation& operation, const View& source, const View& target,
                   Steps& steps) {
  // Once the shapes agree it is a copy, and can share the kernels of one.
  const bool plain = !operation.options.exact && !operation.options.fast_math;
  const Operation& copy = plain ? copy_operation() : operation;

  if (const std::optional<ViewPair> pair = common_refinement(source, target)) {
    const Input input(pair->source);
    lower_elementwise(copy, {{&input, 1}, {&pair->target, 1}}, steps);
    return;
  }
  void* const dense = temporary_for(operation, source, steps);
  const Device device = target.location().device;
  launch_copy(copy_operation(), source, View(dense, source.dtype(), source.shape(), device), steps);
  launch_copy(copy, View(dense, source.dtype(), target.shape(), device), target, steps);
}

// Other calls have their dtypes checked when their kernel is rendered.
void check_dtypes_of_empty_call(const Operation& operation, Operands operands) {
  if (operation.builtin.empty()) return;
  FixedVector<Dtype, kMaxOperands> dtypes;
  for (const Input& input : operands.inputs) dtypes.push_back(input.dtype());
  result_dtype(builtin_named(operation.builtin), {dtypes.begin(), dtypes.end()});
}

}  // namespace

void lower(const Operation& operation, Operands operands, Steps& steps) {
  check_call(operation, operands);
  const View& output = operands.outputs.front();
  if (output.size() == 0) return check_dtypes_of_empty_call(operation, operands);

  if (operation.reshapes && operands.inputs.front().view() != nullptr) {
    lower_reshape(operation, *operands.inputs.front().view(), output, steps);
  } else {
    lower_elementwise(operation, operands, steps);
  }
}

}  // namespace kgen::codegen
