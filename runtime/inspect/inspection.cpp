#include "kgen/inspection.hpp"

#include "codegen/kernels/family.hpp"
#include "runtime/inspect/report.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace {

/// Joins a text of each step, under a comment that numbers it if there are several.
template <class Text>
std::string join_steps(const runtime::Trace& trace, Text text_of) {
  const std::size_t count = trace.requests.size();
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    if (count > 1) text += fmt::format("{}// Kernel {} of {}\n\n", i > 0 ? "\n" : "", i + 1, count);
    text += text_of(i);
  }
  return text;
}

}  // namespace

Inspection::Inspection(const Engine& engine, const Elementwise& operation, List<Input> inputs,
                       List<View> outputs, const InspectionTarget& target) {
  if (target.multiprocessors < 1) {
    fail("inspection: a device has at least 1 multiprocessor, not {}", target.multiprocessors);
  }
  trace_ = std::make_shared<const runtime::Trace>(engine, operation,
                                                  codegen::Operands{inputs, outputs}, target);
}

std::string Inspection::source() const {
  return join_steps(*trace_, [this](std::size_t i) { return trace_->requests[i].program.source; });
}

std::string Inspection::brief_source() const {
  return join_steps(*trace_, [this](std::size_t i) {
    const codegen::Step& step = trace_->schedule.steps()[i];
    return render(step.call.operation, step.plan, codegen::SourceForm::Brief).source;
  });
}

std::string Inspection::ptx() const {
  if (trace_->target.is_host()) fail("the host device has no PTX; name a GPU, such as sm_90");
  return join_steps(*trace_, [this](std::size_t i) { return trace_->build(i)->ptx; });
}

std::string Inspection::explain() const {
  return report_text(make_report(*trace_));
}

std::string Inspection::explain_json() const {
  return report_json(make_report(*trace_));
}

}  // namespace kgen
