// The commands that print something about a call and run nothing.
#include <fmt/core.h>

#include "kgen/inspection.hpp"
#include "runtime/inspect/trace.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/nvdisasm.hpp"

namespace kgen::cli {
namespace {

Inspection inspect(const CallArguments& call, const std::string& arch) {
  const NamedCall named = call.parse();
  const codegen::OwnedOperands bound = named.bind_placeholders();
  return {Engine(), named.call.operation, bound.inputs, bound.outputs, choose_target(arch)};
}

/// Prints a call's code, which `--json` gives under the name `field`.
int print_code(const InspectArguments& arguments, const Inspection& inspection, const char* field,
               const std::string& code) {
  const runtime::Trace& trace = runtime::Trace::of(inspection);
  if (arguments.json) {
    Json kernels = Json::array();
    for (const auto& request : trace.requests) kernels.push_back(request.program.name);
    const std::uint64_t compiled = trace.core->counters().read().compiled;
    print_text("{}\n", one_line({{"kernels", kernels}, {"compiled", compiled}, {field, code}}));
  } else if (trace.requests.empty()) {
    note("the call is empty, so it needs no kernel");
  } else {
    print_text("{}", code);
  }
  return kDone;
}

}  // namespace

int source_command(const InspectArguments& arguments) {
  // The source is the same for every target, so there is no need to look for a GPU.
  const Inspection inspection =
      inspect(arguments.call, arguments.arch.empty() ? "host" : arguments.arch);
  return print_code(arguments, inspection, "source",
                    arguments.brief ? inspection.brief_source() : inspection.source());
}

int ptx_command(const InspectArguments& arguments) {
  const Inspection inspection = inspect(arguments.call, arguments.arch);
  return print_code(arguments, inspection, "ptx", inspection.ptx());
}

int sass_command(const InspectArguments& arguments) {
  const Inspection inspection = inspect(arguments.call, arguments.arch);
  const runtime::Trace& trace = runtime::Trace::of(inspection);
  if (trace.target.is_host()) fail("the host device has no SASS; name a GPU, such as sm_90");
  std::string sass;
  for (std::size_t i = 0; i < trace.requests.size(); ++i) {
    sass += disassemble(trace.build(i)->binary, trace.core->settings().nvrtc);
  }
  return print_code(arguments, inspection, "sass", sass);
}

int explain_command(const InspectArguments& arguments) {
  const Inspection inspection = inspect(arguments.call, arguments.arch);
  print_text("{}", arguments.json ? inspection.explain_json() + "\n" : inspection.explain());
  return kDone;
}

}  // namespace kgen::cli
