#include "kgen/inspection.hpp"

#include "codegen/emit/render.hpp"
#include "codegen/lower/lower.hpp"
#include "codegen/manifest/manifest.hpp"
#include "runtime/inspect/report.hpp"
#include "runtime/inspect/trace.hpp"
#include "runtime/launch/schedule.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace runtime {
namespace {

class Tracer final : public codegen::Steps {
 public:
  explicit Tracer(Trace& trace) noexcept : trace_(&trace) {}

  void* temporary(std::size_t bytes) override {
    // Made up, in the half of the address space where no operand lies.
    const std::uintptr_t address = next_address_;
    next_address_ += (bytes / codegen::kStorageAlignment + 1) * codegen::kStorageAlignment;
    trace_->temporary_bytes += bytes;
    return reinterpret_cast<void*>(address);
  }

  void launch(const codegen::Operation& operation, codegen::Operands operands) override {
    const codegen::Plan plan = codegen::make_plan(operation, operands);
    trace_->launches.push_back({operation.handle(),
                                {{operands.inputs.begin(), operands.inputs.end()},
                                 {operands.outputs.begin(), operands.outputs.end()}},
                                plan,
                                codegen::render(operation, plan)});
  }

 private:
  Trace* trace_;
  std::uintptr_t next_address_ = std::uintptr_t{1} << 63;
};

/// Joins a text of each launch, under a comment that numbers it if there are several.
template <class Text>
std::string join_launches(const Trace& trace, Text text_of) {
  const std::size_t count = trace.launches.size();
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    if (count > 1) text += fmt::format("{}// Kernel {} of {}\n\n", i > 0 ? "\n" : "", i + 1, count);
    text += text_of(trace.launches[i]);
  }
  return text;
}

}  // namespace

std::shared_ptr<const Image> Trace::build(const Launch& launch) const {
  const auto line = [&launch] {
    const codegen::Operation& step = codegen::Operation::of(launch.operation);
    return codegen::format_manifest_line({codegen::CallSpec::of(step, launch.operands.operands())});
  };
  return core->build({launch.program, line}, target).image;
}

}  // namespace runtime

using runtime::Trace;

Inspection::Inspection(const Engine& engine, const Elementwise& operation, List<Input> inputs,
                       List<View> outputs, const InspectionTarget& target) {
  if (target.multiprocessors < 1) {
    fail("inspection: a device has at least 1 multiprocessor, not {}", target.multiprocessors);
  }
  Trace trace{runtime::EngineCore::of(engine), operation, runtime::Target::parse(target.arch),
              static_cast<unsigned>(target.multiprocessors)};
  runtime::Tracer tracer(trace);
  const codegen::BoundOperands bound = runtime::placed({inputs, outputs});
  codegen::lower(codegen::Operation::of(operation), bound.operands(), tracer);
  trace_ = std::make_shared<const Trace>(std::move(trace));
}

std::string Inspection::source() const {
  return runtime::join_launches(*trace_,
                                [](const Trace::Launch& launch) { return launch.program.source; });
}

std::string Inspection::ptx() const {
  if (trace_->target.is_host()) fail("the host device has no PTX; name a GPU, such as sm_90");
  return runtime::join_launches(
      *trace_, [this](const Trace::Launch& launch) { return trace_->build(launch)->ptx; });
}

std::string Inspection::explain() const {
  return report_text(make_report(*trace_));
}

std::string Inspection::explain_json() const {
  return report_json(make_report(*trace_));
}

}  // namespace kgen
