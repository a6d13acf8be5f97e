#include "codegen/emit/inlining.hpp"

#include <algorithm>

#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

/// By the widest type that the code may compute in, since tokens do not give a call's own. Two
/// calls are taken to be real, as they are in `c64(cos(a), sin(a))`.
tuning::FunctionCosts function_costs(const Analysis& analysis, const Variant& variant) {
  if (analysis.work.light_calls + analysis.work.heavy_calls <= 2) return tuning::kFloatCosts;
  const auto has = [&](Dtype dtype, std::string_view type) {
    const auto names = [&](std::string_view name) {
      return std::binary_search(analysis.names.begin(), analysis.names.end(), name);
    };
    return names(type) || names(info(dtype).name) ||
           std::any_of(variant.operands.begin(), variant.operands.end(),
                       [dtype](const OperandVariant& operand) { return operand.dtype == dtype; });
  };
  if (has(Dtype::C64, "complex") || has(Dtype::C128, "complex")) return tuning::kComplexCosts;
  return has(Dtype::F64, "double") ? tuning::kDoubleCosts : tuning::kFloatCosts;
}

/// One for each element of each vector, and one for the tail. Vectors that draw random numbers are
/// compiled twice.
int inlined_copies(const Analysis& analysis, const Traversal& traversal) {
  const int in_vectors = traversal.vector_width * traversal.unroll;
  return in_vectors * (analysis.shares_random_bits() ? 2 : 1) + int{traversal.vector_width > 1};
}

}  // namespace

bool calls_expression(const Operation& operation, const Variant& variant) {
  if (operation.outputs.size() > tuning::kMaxCalledOutputs) return false;
  const Work& work = operation.analysis.work;
  const tuning::FunctionCosts costs = function_costs(operation.analysis, variant);
  const double light = work.operations + work.light_calls * costs.light;
  const double heavy = work.heavy_calls * costs.heavy;

  const int scale = operation.reduces() || operation.indexed != 0 ? tuning::kOrdinaryScale : 1;
  const bool is_ordinary =
      light <= tuning::kOrdinaryLightCost * scale && heavy <= tuning::kOrdinaryHeavyCost;
  const int copies = inlined_copies(operation.analysis, variant.traversal);
  return (copies - tuning::kFreeCopies) * (light + heavy) >
         (is_ordinary ? tuning::kMaxOrdinaryInlinedCost : tuning::kMaxInlinedCost);
}

}  // namespace kgen::codegen
