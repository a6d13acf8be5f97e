#include "codegen/kernels/explain.hpp"

#include <fmt/format.h>

#include "codegen/emit/inlining.hpp"
#include "codegen/kernels/costs.hpp"
#include "codegen/kernels/family.hpp"

namespace kgen::codegen {
namespace {

void describe_reductions(const Call& call, Explanation& result) {
  result.rows = result.row_length = 1;
  for (std::size_t axis = 0; axis < call.domain.rank(); ++axis) {
    const bool is_reduced = call.domain.is_reduced(axis);
    if (is_reduced) result.axes.push_back(static_cast<int>(axis));
    std::int64_t& product = is_reduced ? result.row_length : result.rows;
    product =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(product) * call.domain.extents[axis]);
  }
  const Reductions& reductions = call.operation.analysis.reductions;
  result.passes.resize(reductions.pass_count);
  for (const ReductionCall& reduction : reductions.calls) {
    result.passes[reduction.pass].emplace_back(reduction.function->name);
  }
}

}  // namespace

Explanation explain(const Call& call, const Plan& plan) {
  const Traversal& traversal = plan.variant.traversal;
  const Rationale rationale = traversal.family->explain(plan);
  const Layout layout = make_layout(call);
  const auto slowest_first = [&](const std::int64_t* values) {
    return std::vector(std::make_reverse_iterator(values + layout.rank()),
                       std::make_reverse_iterator(values));
  };

  const bool reduces = call.operation.reduces();
  Explanation result;
  result.extents = slowest_first(layout.extents.data());
  result.family = traversal.family->name;
  result.reason = rationale.reason;
  result.vector_width = traversal.vector_width;
  result.index_bits = traversal.index64 ? 64 : 32;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    const std::string& name = call.operation.operand_name(i);
    const OperandLayout& laid_out = layout.operands[i];
    result.operands.push_back(
        {name,
         laid_out.size != 0 ? slowest_first(laid_out.strides.data()) : std::vector<std::int64_t>(),
         describe_access(plan.variant, i)});
    const bool is_reduced = reduces && i >= call.operands.inputs.size() &&
                            !call.domain.is_shape_of(*call.operands.view(i));
    if (laid_out.size == 0 || is_reduced || (reduces && call.domain.count() <= 1)) continue;
    const std::string cost = cost_of_operand(layout, plan.variant, i, reduces);
    if (!cost.empty()) result.costs.push_back(fmt::format("{} {}", name, cost));
  }
  if (reduces) describe_reductions(call, result);
  if (!rationale.cost.empty()) result.costs.push_back(rationale.cost);
  if (calls_expression(call.operation, plan.variant)) {
    result.costs.emplace_back(
        "the expression is long or costly, so it is called rather than inlined, and repeats for "
        "each element what they have in common; compute that beforehand");
  }
  if (traversal.index64)
    result.costs.emplace_back("offsets past 2^31 elements need 64-bit indices");
  return result;
}

}  // namespace kgen::codegen
