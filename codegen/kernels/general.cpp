#include "codegen/kernels/general.hpp"

#include "codegen/kernels/pointwise/pointwise.hpp"
#include "codegen/kernels/reduce/reduce.hpp"
#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

void render_general(const Plan& plan, KernelWriter& writer) {
  writer.affine_wrapper = "Traversal::Map";
  render_pointwise(plan, writer, "kernels/general.cuh",
                   fmt::format("General<Geometry, /*MaxRank=*/{}, /*Unroll=*/{}>", kMaxRank,
                               plan.variant.traversal.unroll));
}

constexpr KernelFamily kGeneral{
    .name = "general",
    .render = render_general,
    .configure = configure_pointwise,
    .explain = [](const Plan&) -> Rationale { return {"it serves any layout, slowly"}; }};

}  // namespace

Plan make_general_plan(const Call& call) {
  const Layout layout = make_layout(call);
  Plan plan;
  if (call.operation.reduces()) {
    plan_general_reduction(call, layout, plan);
    return plan;
  }
  plan.begin(call, true);
  Traversal& traversal = plan.variant.traversal;
  traversal.family = &kGeneral;
  traversal.max_threads = tuning::kPointwiseThreads;
  traversal.rank = kMaxRank;
  traversal.vector_width = 1;
  traversal.unroll = tuning::kGeneralUnroll;
  plan.work = (layout.count + traversal.unroll - 1) / traversal.unroll;

  plan.arguments.add_index("count", layout.count);
  plan.arguments.add_index("rank", layout.rank());
  plan.arguments.add_dividers("by_extent", layout.extents, kMaxRank);
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (i < call.operands.size()) {
      if (call.operands.view(i) == nullptr) continue;
      plan.variant.operands[i].access = Access::Aligned;
    }
    plan.variant.mapping(i) = Mapping::Affine;
    plan.arguments.add_map(layout, i, {kMaxRank});
  }
  plan.add_shape(call, kMaxRank);
  return plan;
}

void for_each_general_plan(const Call& call,
                           const std::function<void(const Operation&, const Plan&)>& visit) {
  visit(call.operation, make_general_plan(call));
  for (const Input& input : call.operands.inputs) {
    if (input.view() == nullptr || input.view()->size() == 0) continue;
    const View target(nullptr, input.dtype(), input.view()->shape(), Device::host());
    visit(copy_operation(), make_general_plan({copy_operation(), {{&input, 1}, {&target, 1}}}));
  }
}

}  // namespace kgen::codegen
