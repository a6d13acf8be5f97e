#include "codegen/kernels/family.hpp"

#include "support/fail.hpp"

namespace kgen::codegen {

LaunchConfig fixed_blocks(const Plan& plan, const LaunchLimits& /*limits*/) {
  return {plan.work, plan.variant.traversal.max_threads};
}

LaunchConfig launch_config(const Plan& plan, const LaunchLimits& limits) {
  const LaunchConfig config = plan.variant.traversal.family->configure(plan, limits);
  if (std::max(config.blocks, config.odd_phase_blocks) > limits.max_blocks ||
      config.threads > limits.max_threads_per_block) {
    fail("the call needs {} blocks of {} threads, over the device's limits of {} and {}",
         config.blocks, config.threads, limits.max_blocks, limits.max_threads_per_block);
  }
  return config;
}

Program render(const Operation& operation, const Plan& plan, SourceForm form) {
  const Variant& variant = plan.variant;
  const KernelFamily& family = *variant.traversal.family;
  KernelWriter writer(operation, plan);
  writer.add_summary(fmt::format("Operation: {}", operation.label()));
  writer.add_summary(fmt::format("Family:    {}: {}", family.name, family.explain(plan).reason));
  for (std::size_t i = 0; i < variant.operands.size(); ++i) {
    writer.add_summary(fmt::format(
        "{:<10} {} {}: {}",
        i < operation.inputs.size() ? "Input:" : "Output:", info(variant.operands[i].dtype).name,
        operation.operand_name(i), describe_access(variant, i)));
  }
  family.render(plan, writer);
  return writer.finish(family.name, form);
}

std::string describe_access(const Variant& variant, std::size_t operand) {
  const OperandVariant& chosen = variant.operands[operand];
  const int size = info(chosen.dtype).size;
  const int width = chosen.through_shared() ? chosen.shared_width : variant.traversal.vector_width;
  std::string text;
  switch (chosen.access) {
    case Access::Scalar:
      return "passed by value";
    case Access::Empty:
      return "empty";
    case Access::Aligned:
      text = fmt::format("aligned, {} bytes an access", width * size);
      break;
    case Access::Unaligned:
      text = fmt::format("misaligned, {} bytes in several accesses", width * size);
      break;
    case Access::Repeated:
    case Access::PerRow:
      return chosen.is_indexed() ? "indexed, one element at a time" : "broadcast along rows";
    case Access::TwoRows:
    case Access::Scattered:
      text = fmt::format("scattered, {} bytes an access", size);
      break;
  }
  return (chosen.is_indexed() ? "indexed, " : "") + text + (chosen.reversed ? ", reversed" : "") +
         (chosen.through_shared() ? ", through shared memory" : "");
}

}  // namespace kgen::codegen
