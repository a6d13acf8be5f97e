#include "runtime/inspect/report.hpp"

#include <fmt/format.h>

#include <numeric>

#include "kgen/error.hpp"
#include "support/json.hpp"

namespace kgen::runtime {
namespace {

/// Blames a literal, or a scalar, if the kernel computes in f64 although no array is that wide.
void find_stray_doubles(const codegen::Call& call, const Image& image,
                        std::vector<std::string>& costs) {
  if (image.ptx.find("cvt.f64.f32") == std::string::npos &&
      image.ptx.find("cvt.ftz.f64.f32") == std::string::npos) {
    return;
  }
  const codegen::Operation& operation = call.operation;
  const codegen::Operands operands = call.operands;
  const auto is_double = [](Dtype dtype) { return dtype == Dtype::F64 || dtype == Dtype::C128; };
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (operands.view(i) != nullptr && is_double(operands.view(i)->dtype())) return;
  }
  constexpr std::string_view kEffect = "makes the arithmetic around it f64, which is slow on a GPU";
  if (const std::string& literal = operation.analysis.double_literal; !literal.empty()) {
    costs.push_back(fmt::format("the double literal {} {}; write {}", literal, kEffect,
                                literal == "M_PI" ? "float(M_PI)" : literal + "f"));
    return;
  }
  for (std::size_t i = 0; i < operands.inputs.size(); ++i) {
    if (is_double(operands.inputs[i].dtype())) {
      costs.push_back(
          fmt::format("the double scalar {} {}; pass it as f32", operation.inputs[i], kEffect));
    }
  }
}

KernelReport report_kernel(const Trace& trace, std::size_t number,
                           std::vector<std::string>& costs) {
  const codegen::Step& step = trace.schedule.steps()[number];
  const codegen::Program& program = trace.requests[number].program;
  KernelReport kernel{program.name, trace.core->key_of(program, trace.target).digest.hex(),
                      trace.core->is_cached(program, trace.target), explain(step.call, step.plan)};
  costs.insert(costs.end(), kernel.layout.costs.begin(), kernel.layout.costs.end());
  try {
    const std::shared_ptr<const Image> image = trace.build(number);
    kernel.resources = resources_of(*image);
    find_stray_doubles(step.call, *image, costs);
  } catch (const Unavailable& error) {
    kernel.not_compiled = error.what();
  }

  const Resources resources = kernel.resources.value_or(Resources{});
  kernel.launch = codegen::launch_config(step.plan, {.multiprocessors = trace.multiprocessors,
                                                     .max_threads_per_block = resources.max_threads,
                                                     .has_clusters = trace.target.has_clusters()});
  if (const int reads = (kernel.launch.phases + 1) / 2; reads > 1 && program.cluster_blocks > 1) {
    costs.push_back(fmt::format(
        "before sm_90 there is no cluster to hold a row, so its inputs are read {} times", reads));
  }
  if (resources.spilled_bytes > 0) {
    costs.push_back(fmt::format(
        "each thread spills {} bytes of registers to local memory; split the expression",
        resources.spilled_bytes));
  } else if (resources.stack_bytes > 0) {
    costs.push_back(fmt::format(
        "each thread keeps {} bytes in local memory, for an array that is indexed at run time "
        "(sin, cos, tan and split reductions have one, which they seldom use)",
        resources.stack_bytes));
  }
  return kernel;
}

std::string reduction_text(const KernelReport& kernel) {
  const codegen::Explanation& layout = kernel.layout;
  std::vector<std::string> passes;
  for (const std::vector<std::string>& pass : layout.passes)
    passes.push_back(fmt::format("{}", fmt::join(pass, ", ")));
  return fmt::format(
      "axes       [{}], which make {} rows of {}\npasses     {}: {}\nlaunches   {}, with {} bytes "
      "of scratch memory\n",
      fmt::join(layout.axes, ","), layout.rows, layout.row_length, passes.size(),
      fmt::join(passes, "; then "), kernel.launch.phases, kernel.launch.scratch_bytes);
}

std::string kernel_text(const KernelReport& kernel, const Report& report) {
  const codegen::Explanation& layout = kernel.layout;
  std::string text = fmt::format("kernel     {}\n", kernel.name);
  text += fmt::format("family     {}: {}\n", layout.family, layout.reason);
  if (!layout.axes.empty()) text += reduction_text(kernel);
  text += fmt::format("layout     [{}] after merging axes; {} at a time; {}-bit indices\n",
                      fmt::join(layout.extents, ","), layout.vector_width, layout.index_bits);
  for (const codegen::Explanation::Operand& operand : layout.operands) {
    const std::string strides =
        operand.strides.empty() ? ""
                                : fmt::format("strides [{}]; ", fmt::join(operand.strides, ","));
    text += fmt::format("  {:<8} {}{}\n", operand.name, strides, operand.access);
  }
  text += fmt::format("grid       {} blocks of {} threads, for {} multiprocessors\n",
                      kernel.launch.blocks, kernel.launch.threads, report.multiprocessors);
  if (kernel.resources) {
    text += fmt::format("resources  {} registers, {} bytes spilled, {} bytes of shared memory\n",
                        kernel.resources->registers, kernel.resources->spilled_bytes,
                        kernel.resources->shared_bytes);
  } else if (!kernel.not_compiled.empty()) {
    text += fmt::format("resources  unknown: {}\n", kernel.not_compiled);
  }
  return text + fmt::format("key        {} for {}; it was {}\n", kernel.key, report.arch,
                            kernel.cached ? "cached" : "not cached");
}

Json kernel_json(const KernelReport& kernel) {
  const codegen::Explanation& layout = kernel.layout;
  Json operands = Json::array();
  for (const codegen::Explanation::Operand& operand : layout.operands) {
    operands.push_back(
        {{"name", operand.name}, {"strides", operand.strides}, {"access", operand.access}});
  }
  Json json{{"kernel", kernel.name},
            {"key", kernel.key},
            {"cached", kernel.cached},
            {"shape", layout.family},
            {"reason", layout.reason},
            {"extents", layout.extents},
            {"lanes", layout.vector_width},
            {"index_bits", layout.index_bits},
            {"operands", operands},
            {"blocks", kernel.launch.blocks},
            {"threads", kernel.launch.threads}};
  if (!layout.axes.empty()) {
    json.update({{"axes", layout.axes},
                 {"rows", layout.rows},
                 {"row_length", layout.row_length},
                 {"passes", layout.passes},
                 {"launches", kernel.launch.phases},
                 {"scratch_bytes", kernel.launch.scratch_bytes}});
  }
  if (kernel.resources) {
    json["registers"] = kernel.resources->registers;
    json["spilled_bytes"] = kernel.resources->spilled_bytes;
    json["shared_bytes"] = kernel.resources->shared_bytes;
  }
  return json;
}

}  // namespace

Report make_report(const Trace& trace) {
  const std::vector<std::size_t>& temporaries = trace.schedule.temporaries();
  Report report{trace.target.name(), trace.multiprocessors,
                std::accumulate(temporaries.begin(), temporaries.end(), std::size_t{0})};
  if (report.temporary_bytes > 0) {
    report.costs.push_back(
        fmt::format("{}, so {} bytes are staged through a temporary, at the cost of a copy",
                    codegen::Operation::of(trace.operation).reshapes
                        ? "the two views overlap, or their axes cannot be split to match"
                        : "an input overlaps an output and is not the very same view",
                    report.temporary_bytes));
  }
  for (std::size_t i = 0; i < trace.requests.size(); ++i) {
    report.kernels.push_back(report_kernel(trace, i, report.costs));
  }
  return report;
}

std::string report_text(const Report& report) {
  if (report.kernels.empty()) return "The call is empty, so it needs no kernel.\n";
  std::string text;
  for (const KernelReport& kernel : report.kernels) {
    text += (text.empty() ? "" : "\n") + kernel_text(kernel, report);
  }
  if (report.costs.empty()) return text + "costs      none found\n";
  return text + fmt::format("costs      {}\n", fmt::join(report.costs, "\n           "));
}

std::string report_json(const Report& report) {
  Json json = report.kernels.empty() ? Json{{"key", nullptr}} : kernel_json(report.kernels.back());
  Json staging = Json::array();
  for (std::size_t i = 0; i + 1 < report.kernels.size(); ++i) {
    staging.push_back(kernel_json(report.kernels[i]));
  }
  json.update({{"arch", report.arch},
               {"multiprocessors", report.multiprocessors},
               {"staging", staging},
               {"temporary_bytes", report.temporary_bytes},
               {"costs", report.costs}});
  return one_line(json);
}

}  // namespace kgen::runtime
