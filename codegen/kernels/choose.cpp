#include "codegen/kernels/choose.hpp"

#include "codegen/kernels/pointwise/pointwise.hpp"
#include "codegen/kernels/reduce/reduce.hpp"
#include "codegen/kernels/tiled/tiled.hpp"

namespace kgen::codegen {

Plan make_plan(const Call& call) {
  Layout layout = make_layout(call);
  Plan plan;
  if (call.operation.reduces()) {
    plan_reduction(call, layout, plan);
    return plan;
  }
  plan.begin(call, layout.needs_index64());
  plan.variant.traversal.exact = call.operation.options.exact;
  if (!plan_tiled(layout, plan)) plan_pointwise(layout, plan);
  plan.add_shape(call, 1);
  return plan;
}

}  // namespace kgen::codegen
