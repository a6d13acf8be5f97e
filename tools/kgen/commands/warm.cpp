#include <fmt/format.h>

#include <chrono>
#include <set>

#include "kgen/context.hpp"
#include "runtime/deploy/targets.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/warm/warming.hpp"
#include "tools/kgen/warm/workers.hpp"

namespace kgen::cli {
namespace {

std::vector<runtime::Target> targets_to_warm(const WarmArguments& arguments) {
  const std::vector<runtime::Target> named =
      parse_targets(arguments.arches, runtime::Settings::resolve({}));
  std::set<runtime::Target> targets(named.begin(), named.end());
  if (targets.contains(runtime::Target::host()) && !arguments.bundle.empty()) {
    fail("a bundle holds GPU code only, so --arch host does not go with --bundle");
  }
  if (targets.empty()) {
    for (const DeviceProperties& gpu : gpus())
      targets.insert(runtime::Target::sm(gpu.architecture));
  }
  if (targets.empty()) fail("there is no GPU here, so say what to compile for, as in --arch sm_90");
  return {targets.begin(), targets.end()};
}

void check_bundle_path(const WarmArguments& arguments) {
  if (arguments.bundle == "-") fail("--bundle needs a file; a bundle cannot be written to stdout");
  // Checked again before it is written. A missing compiler is the first thing to report.
  if (!arguments.bundle.empty() && nvrtc_if_any(runtime::Settings::resolve({}))) {
    runtime::require_no_other_file(arguments.bundle, "--bundle");
  }
}

}  // namespace

int warm_command(const WarmArguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  check_bundle_path(arguments);
  const std::vector<runtime::Target> targets = targets_to_warm(arguments);
  Warming warming(targets, arguments.bundle);
  for (const std::string& manifest : arguments.manifests) warming.read(manifest);
  const Warming::Totals totals =
      warming.build(arguments.jobs > 0 ? arguments.jobs : usable_processors());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  if (arguments.json) {
    print_text("{}\n", one_line({{"calls", totals.calls},
                                 {"kernels", totals.kernels},
                                 {"general", totals.general},
                                 {"compiled", totals.compiled},
                                 {"failed", totals.failed},
                                 {"arch", names_of(targets)},
                                 {"bundle", totals.bundled ? Json(arguments.bundle) : Json()},
                                 {"seconds", time.count()}}));
  } else {
    print_text("calls     {}, of which {} failed\n", totals.calls, totals.failed);
    print_text("kernels   {} for {}\n", totals.kernels, fmt::join(names_of(targets), ", "));
    print_text("compiled  {} in {:.1f} s\n", totals.compiled, time.count());
    if (totals.bundled) {
      print_text("bundle    {}, with {} general kernels besides\n", arguments.bundle,
                 totals.general);
    }
  }
  if (totals.calls == 0) note("warning: the manifests hold no calls");
  if (totals.store_failed) {
    note("not every kernel could be stored in the cache (KGEN_CACHE_DIR, KGEN_REMOTE)");
    return kFailed;
  }
  return totals.failed > 0 || (!arguments.bundle.empty() && !totals.bundled) ? kBadInput : kDone;
}

}  // namespace kgen::cli
