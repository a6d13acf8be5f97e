#include "kgen/result.hpp"

#include "codegen/ops/builtins.hpp"
#include "codegen/ops/call.hpp"
#include "codegen/types/domain.hpp"
#include "codegen/types/promotion.hpp"
#include "codegen/types/view.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace codegen {
namespace {

Dtype output_dtype(const Operation& operation, List<Input> inputs) {
  const bool has_view = std::any_of(inputs.begin(), inputs.end(),
                                    [](const Input& input) { return input.view() != nullptr; });
  const bool is_builtin = !operation.builtin.empty();
  std::vector<Dtype> dtypes;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_subscript = (operation.analysis.subscripts.only_inside >> i & 1) != 0;
    if (is_builtin || !has_view || (inputs[i].view() != nullptr && !is_subscript))
      dtypes.push_back(inputs[i].dtype());
  }
  if (is_builtin) return result_dtype(builtin_named(operation.builtin), dtypes);
  if (dtypes.empty()) {
    fail("{} has no input to take a result dtype from; give it an output", operation.label());
  }
  return promote_all(operation.label(), dtypes);
}

std::vector<std::int64_t> broadcast_inputs(const Operation& operation, List<Input> inputs) {
  Domain domain;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<View> view = broadcast_part(operation, {inputs, {}}, i);
    const int axis = view ? domain.include(*view) : -1;
    if (!view || axis < 0) continue;
    fail("{}: {}={} does not broadcast with the inputs before it: an extent of {} meets {}",
         operation.label(), operation.inputs[i], format_view(*inputs[i].view()),
         view->shape()[axis], domain.extents[domain.rank() - view->rank() + axis]);
  }
  if (!operation.builtin.empty() && operation.reduces() && !operation.axes.empty() &&
      !builtin_named(operation.builtin).keeps_shape) {
    const std::uint32_t reduced = reduced_axes(operation, domain);
    for (std::size_t axis = 0; axis < domain.rank(); ++axis) {
      if ((reduced >> axis & 1) != 0) domain.extents[axis] = 1;
    }
  }
  return {domain.extents.begin(), domain.extents.end()};
}

}  // namespace
}  // namespace codegen

std::vector<std::int64_t> result_shape(const Elementwise& operation, List<Input> inputs) {
  const codegen::Operation& op = codegen::Operation::of(operation);
  if (inputs.size() != op.inputs.size()) {
    fail("{} takes {} inputs, but was given {}", op.label(), op.inputs.size(), inputs.size());
  }
  return codegen::broadcast_inputs(op, inputs);
}

Result result_of(const Elementwise& operation, List<Input> inputs) {
  std::vector<std::int64_t> shape = result_shape(operation, inputs);
  return {codegen::output_dtype(codegen::Operation::of(operation), inputs), std::move(shape)};
}

}  // namespace kgen
