#include "codegen/emit/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "codegen/emit/body.hpp"
#include "codegen/emit/embedded.hpp"
#include "codegen/emit/render_call.hpp"
#include "codegen/types/dtype.hpp"
#include "support/digest.hpp"

namespace kgen::codegen {
namespace {

constexpr std::string_view kEntry = R"(
extern "C" __global__ void __launch_bounds__({threads})
{name}(const __grid_constant__ kgen::call::Arguments arguments) {{
  kgen::call::run(arguments);
}}
)";

constexpr std::size_t kDtypesInName = 6;
constexpr std::size_t kKeyDigitsInName = 12;

/// The templates that a kernel shape is made of, each after those that it needs.
std::string render_shape(const Operation& operation, const Variant& variant) {
  std::vector<std::string_view> files{"access/offsets.cuh", "access/pack.cuh",
                                      "access/operands.cuh"};
  if (std::any_of(variant.operands.begin(), variant.operands.end(), [](const OperandVariant& o) {
        return o.access == Access::Unaligned && !o.staged();
      })) {
    files.emplace_back("access/unaligned.cuh");
  }
  if (operation.needs_place()) files.emplace_back("access/element_index.cuh");
  switch (variant.walk.family) {
    case KernelFamily::Flat:
      files.insert(files.end(), {"kernels/pointwise.cuh", "kernels/flat.cuh"});
      break;
    case KernelFamily::Multi:
      files.insert(files.end(),
                   {"kernels/pointwise.cuh", "kernels/flat.cuh", "kernels/multi_tensor.cuh"});
      break;
    case KernelFamily::Strided:
    case KernelFamily::Ragged:
      files.insert(files.end(), {"kernels/pointwise.cuh", "kernels/strided.cuh"});
      break;
    case KernelFamily::General:
      files.insert(files.end(), {"kernels/pointwise.cuh", "kernels/general.cuh"});
      break;
    case KernelFamily::Tiled:
      files.insert(files.end(), {"kernels/tile.cuh", "access/l2_prefetch.cuh",
                                 "kernels/shared_tile.cuh", "kernels/tiled.cuh"});
      break;
  }
  std::string text;
  for (const std::string_view file : files) text.append(template_text(file)).append("\n");
  return text;
}

/// Such as "kgen_copy_f32_to_f16_tiled_0123456789ab": what a profiler shows.
std::string kernel_name(const Operation& operation, const Variant& variant,
                        std::string_view descriptor) {
  std::string name = "kgen_" + (operation.builtin.empty() ? "expr" : operation.builtin);
  const std::size_t inputs = operation.inputs.size();
  for (std::size_t i = 0; i < variant.operands.size(); ++i) {
    if (i == inputs) name += "_to";
    if ((i < inputs ? i : i - inputs) >= kDtypesInName) continue;
    name.append("_").append(info(variant.operands[i].dtype).name);
  }
  return fmt::format("{}_{}_{}", name, family_name(variant.walk.family),
                     Digest::of(descriptor).hex().substr(0, kKeyDigitsInName));
}

}  // namespace

Program render(const Operation& operation, const Plan& plan) {
  const Variant& variant = plan.variant;
  std::vector<Dtype> dtypes;
  for (const OperandVariant& operand : variant.operands) dtypes.push_back(operand.dtype);
  const std::span<const Dtype> all(dtypes);
  const std::size_t inputs = operation.inputs.size();

  const std::string call = render_call(operation, plan);
  Program program;
  program.source =
      fmt::format("{}\n{}{}", render_element(operation, all.first(inputs), all.subspan(inputs)),
                  render_shape(operation, variant), call);

  const auto entry = [&](std::string_view name) {
    return fmt::format(kEntry, fmt::arg("threads", most_threads(variant)), fmt::arg("name", name));
  };
  program.descriptor = fmt::format("{}\n{}source {}\n", operation.identity, call,
                                   Digest::of(program.source + entry("")).hex());
  program.name = kernel_name(operation, variant, program.descriptor);
  program.source += entry(program.name);
  program.fast_math = operation.options.fast_math;
  program.uses_barriers = variant.walk.family == KernelFamily::Tiled;
  return program;
}

}  // namespace kgen::codegen
