#include "codegen/kernels/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "codegen/emit/inlining.hpp"
#include "codegen/kernels/family.hpp"
#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

/// What an indexed operand's layout costs, if anything.
std::string cost_of_indexed(const OperandLayout& laid_out, const Layout& layout) {
  std::int64_t bytes = laid_out.size;
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    if (std::abs(laid_out.strides[axis]) == 1) bytes *= layout.extents[axis];
  }
  if (!layout.is_large() || bytes == laid_out.size || bytes % kSectorBytes == 0) return "";
  return fmt::format(
      "has rows of {} bytes, which are not whole 32-byte sectors, so its accesses are narrow and "
      "move their neighbours too; pad its rows",
      bytes);
}

/// What any other array's layout costs, if anything.
std::string cost_of(const OperandVariant& operand, const OperandLayout& laid_out,
                    const Layout& layout, bool reduces) {
  const auto is_unit = [](std::int64_t stride) { return std::abs(stride) == 1; };
  const auto& strides = laid_out.strides;
  if (laid_out.high - laid_out.low < layout.count / 2) return "";
  if (std::none_of(strides.begin(), strides.begin() + layout.rank(), is_unit))
    return "has no axis of stride 1, so memory also moves the gaps between its elements";
  if (reduces) {
    // Vectors lie along or across the rows, as most of the bytes do.
    if (layout.reduced_rank > 1 &&
        std::any_of(strides.begin() + 1, strides.begin() + layout.reduced_rank, is_unit)) {
      return "is contiguous along a reduced axis that is not the last, and a reduction's fixed "
             "order then moves it element by element; permute the reduced axes into memory's order";
    }
    return operand.access == Access::Scattered
               ? "moves element by element, since it is reversed, misaligned or in another order "
                 "than most of the data"
               : "";
  }
  if (operand.access == Access::Unaligned) {
    return "is misaligned: its address and outer strides are not multiples of 16 bytes, or not "
           "offset like the output's";
  }
  if (operand.access == Access::Scattered || operand.access == Access::TwoRows ||
      (!operand.through_shared() && std::abs(strides[0]) > 1)) {
    return "moves element by element, since its order or alignment differs from the first output's";
  }
  return "";
}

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
    const std::string cost = laid_out.is_indexed
                                 ? cost_of_indexed(laid_out, layout)
                                 : cost_of(plan.variant.operands[i], laid_out, layout, reduces);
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
