// The commands that print something about a call and run nothing.
#include <fmt/core.h>

#include <memory>

#include "runtime/inspect/trace.hpp"
#include "support/fail.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/call_arguments.hpp"
#include "tools/kgen/common/nvdisasm.hpp"

namespace kgen::cli {
namespace {

std::shared_ptr<InspectArguments> declare_inspection(Command& command) {
  auto arguments = std::make_shared<InspectArguments>();
  arguments->declare(command);
  return arguments;
}

/// Prints a call's code, which `--json` gives under the name `field`.
int print_code(const InspectArguments& arguments, const Inspection& inspection, const char* field,
               const std::string& code) {
  const runtime::Trace& trace = runtime::Trace::of(inspection);
  if (arguments.call.json) {
    Json kernels = Json::array();
    for (const runtime::Trace::Launch& launch : trace.launches) kernels.push(launch.program.name);
    print_json(Json::object()
                   .set("kernels", kernels)
                   .set("compiled", trace.core->counters().read().compiled)
                   .set(field, code));
  } else if (trace.launches.empty()) {
    note("the call is empty, so it needs no kernel");
  } else {
    fmt::print("{}", code);
  }
  return kDone;
}

}  // namespace

void add_source(Command& root) {
  Command command = root.add("source", "Print a call's generated CUDA C++",
                             "kgen source 'y = 2 * x' --out 'y=f32[1024]' --in 'x=f16[1024]'");
  command.on_run([arguments = declare_inspection(command)] {
    // The source is the same for every target, so there is no need to look for a GPU.
    if (arguments->arch.empty()) arguments->arch = "host";
    const Inspection inspection = arguments->inspect(Engine());
    return print_code(*arguments, inspection, "source", inspection.source());
  });
}

void add_ptx(Command& root) {
  Command command =
      root.add("ptx", "Print a call's PTX",
               "kgen ptx copy --out 'f16[64,128]' --in 'f32[64,128]:[1,64]' --arch sm_90");
  command.on_run([arguments = declare_inspection(command)] {
    const Inspection inspection = arguments->inspect(Engine());
    return print_code(*arguments, inspection, "ptx", inspection.ptx());
  });
}

void add_sass(Command& root) {
  Command command =
      root.add("sass", "Print a call's machine code, through nvdisasm",
               "kgen sass add --out 'f16[1024]' --in 'f16[1024]' --in 'f16(1)' --arch sm_90");
  command.on_run([arguments = declare_inspection(command)] {
    const Inspection inspection = arguments->inspect(Engine());
    const runtime::Trace& trace = runtime::Trace::of(inspection);
    if (trace.target.is_host()) fail("the host device has no SASS; name a GPU, such as sm_90");
    std::string sass;
    for (const runtime::Trace::Launch& launch : trace.launches) {
      sass += disassemble(trace.build(launch)->binary, trace.core->settings().nvrtc);
    }
    return print_code(*arguments, inspection, "sass", sass);
  });
}

void add_explain(Command& root) {
  Command command =
      root.add("explain", "Say how a call runs, and what keeps it from being faster",
               "kgen explain 'y = 0.5 * x' --out 'y=f16[4096]' --in 'x=f16[4096]+1' --arch sm_90");
  command.on_run([arguments = declare_inspection(command)] {
    const Inspection inspection = arguments->inspect(Engine());
    fmt::print("{}",
               arguments->call.json ? inspection.explain_json() + "\n" : inspection.explain());
    return kDone;
  });
}

}  // namespace kgen::cli
