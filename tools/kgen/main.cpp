// Every command's options. This is the only file that includes CLI11, which is slow to compile.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <functional>
#include <memory>
#include <new>
#include <utility>

#include "kgen/error.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/kgen/commands/commands.hpp"

namespace kgen::cli {
namespace {

/// Runs the command that was chosen.
using Action = std::function<int()>;

/// Adds a command that sets `chosen`. Returns it, and the arguments that its options are to fill.
template <class Arguments>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& parent, Action& chosen,
                                             int (*run)(const Arguments&), const std::string& name,
                                             const std::string& summary,
                                             const std::string& example) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *parent.require_subcommand(1)->add_subcommand(name, summary);
  command.require_subcommand(0, 0)->footer("Example:\n  " + example);
  command.callback([&chosen, run, arguments] { chosen = [=] { return run(*arguments); }; });
  command.add_flag("--json", arguments->json, "Print one JSON object");
  return {command, *arguments};
}

/// An option takes one value each time that it is given. `value` is what the help calls it.
template <class T>
void option(CLI::App& command, const std::string& names, const std::string& value, T& variable,
            const std::string& help) {
  command.add_option(names, variable, help)->option_text(value)->allow_extra_args(false);
}

void add_call_options(CLI::App& command, CallArguments& call) {
  command.add_option("CALL", call.text.operation, "A built-in's name, or an expression")
      ->required()
      ->option_text(" ");
  option(command, "--out", "OPERAND", call.text.outputs, "An output, such as 'y=f16[64,128]'");
  option(command, "--in", "OPERAND", call.text.inputs,
         "An input, such as 'x=f32[64,128]:[1,64]' or 'a=f32(2)'");
  command
      .add_option_function<std::vector<int>>(
          "--axes", [&call](const std::vector<int>& axes) { call.text.axes = axes; },
          "What reductions run over, such as -1 or 0,2,3")
      ->delimiter(',')
      ->check([](const std::string& axis) { return axis.empty() ? "the list is empty" : ""; })
      ->allow_extra_args(false)
      ->option_text("AXES");
  option(command, "--kernel-name", "NAME", call.text.kernel_name,
         "An identifier for the kernel's name");
  option(command, "--preamble", "CODE", call.text.options.preamble, "Helper functions");
  command.add_flag("--exact", call.text.options.exact, "Bake extents and strides into the kernel");
  command.add_flag("--fast-math", call.text.options.fast_math,
                   "Allow FMA and approximate functions");
  option(command, "--share", "NAME=NAME", call.shares, "Lay two operands over one storage");
}

void add_run(CLI::App& app, Action& chosen) {
  auto [command, run] =
      add_command(app, chosen, run_command, "run", "Run a call on seeded or loaded data",
                  "kgen run 'y = a * x + b' --out 'y=f32[64,128]' --in 'a=f32(2)' \\\n"
                  "      --in 'x=f32[64,128]' --in 'b=f32[128]' --save y=y.bin");
  add_call_options(command, run.call);
  option(command, "--device", "DEVICE", run.device, "cuda:N or host. Default: the GPU, else host");
  option(command, "--load", "NAME=FILE", run.loads,
         "Read an operand's storage from raw bytes; unnamed ones are in0, out0, ...");
  option(command, "--save", "NAME=FILE", run.saves, "Write an operand's storage afterwards");
  option(command, "--seed", "N", run.seed, "Of the inputs that are not loaded");
}

void add_inspections(CLI::App& app, Action& chosen) {
  const auto add = [&](auto run, const char* name, const char* summary, const char* example) {
    const auto added = add_command(app, chosen, run, name, summary, example);
    add_call_options(added.first, added.second.call);
    option(added.first, "--arch", "ARCH", added.second.arch,
           "Such as sm_90; it needs no GPU. Default: the GPU's");
    return added;
  };
  auto [source, arguments] = add(source_command, "source", "Print a call's generated CUDA C++",
                                 "kgen source 'y = 2 * x' --out 'y=f32[1024]' --in 'x=f16[1024]'");
  source.add_flag("--brief", arguments.brief, "Print #include lines in place of kgen's library");
  add(ptx_command, "ptx", "Print a call's PTX",
      "kgen ptx copy --out 'f16[64,128]' --in 'f32[64,128]:[1,64]' --arch sm_90");
  add(sass_command, "sass", "Print a call's machine code, through nvdisasm",
      "kgen sass add --out 'f16[1024]' --in 'f16[1024]' --in 'f16(1)' --arch sm_90");
  add(explain_command, "explain", "Say how a call runs, and what keeps it from being faster",
      "kgen explain 'y = 0.5 * x' --out 'y=f16[4096]' --in 'x=f16[4096]+1' --arch sm_90");
}

void add_export(CLI::App& app, Action& chosen) {
  auto [command, exported] = add_command(
      app, chosen, export_command, "export",
      "Write a call's cubins and launch.json, for a runtime other than kgen",
      "kgen export 'y = 2 * x' --out 'y=f32[1024]' --in 'x=f16[1024]' --arch sm_90 -o scale");
  add_call_options(command, exported.call);
  command.add_option("-o,--output", exported.folder, "A new or empty folder, or an earlier export")
      ->required()
      ->option_text("FOLDER");
  option(command, "--arch", "ARCH", exported.arch,
         "Such as sm_90; it needs no GPU. Default: the GPU's");
  option(command, "--multiprocessors", "N", exported.multiprocessors,
         "To size the grids for. Default: 128, or with no --arch the GPU's");
  command.add_flag("--general", exported.general, "The slower kernel that takes any alignment");
}

void add_warm(CLI::App& app, Action& chosen) {
  auto [command, warm] = add_command(app, chosen, warm_command, "warm",
                                     "Compile the kernels of manifests into the cache, or a bundle",
                                     "kgen warm calls.jsonl --arch sm_80,sm_90 --bundle model.kgb");
  command.add_option("MANIFEST", warm.manifests, "Manifests or bundles; - is stdin")
      ->required()
      ->option_text("...");
  option(command, "--arch", "LIST", warm.arches,
         "Such as sm_80,sm_90; it needs no GPU. Default: the GPUs' own");
  option(command, "-j,--jobs", "N", warm.jobs, "Worker processes. Default: one a processor");
  option(command, "--bundle", "FILE", warm.bundle, "Also write the kernels to one file");
}

void add_cache(CLI::App& app, Action& chosen) {
  CLI::App& group = *app.add_subcommand("cache", "Look at, check or empty the disk cache");
  group.footer("Example:\n  kgen cache stats");
  const auto add = [&](auto run, const std::string& name, const char* summary,
                       const char* example) {
    return add_command(group, chosen, run, name, summary, "kgen cache " + name + example);
  };
  const auto stats = add(cache_stats, "stats", "Count the entries and their bytes", " --json");
  const auto ls = add(cache_ls, "ls", "List the entries, most recently used first", "");
  const auto show = add(cache_show, "show", "Print an entry's call, compiler and PTX", " 3f9a");
  show.first.add_option("KEY", show.second.key, "A key, the start of one, or a kernel's name")
      ->required()
      ->option_text(" ");
  const auto verify =
      add(cache_verify, "verify", "Check every entry, and exit with 1 if one is damaged",
          " --bundle model.kgb");
  for (const auto& [command, arguments] : {stats, ls, show, verify}) {
    option(command, "--bundle", "FILE", arguments.bundle, "Look at a bundle instead");
  }
  const auto prune = add(cache_prune, "prune",
                         "Remove damaged entries, and the least recently used beyond the limits",
                         " --max-size 200M");
  option(prune.first, "--max-size", "SIZE", prune.second.max_size,
         "In place of KGEN_CACHE_MAX_SIZE");
  add(cache_clear, "clear", "Remove every entry, and no other file", "");
}

void add_bench(CLI::App& app, Action& chosen) {
  auto [command, bench] = add_command(
      app, chosen, bench_command, "bench", "Time each call beside a memcpy of the same traffic",
      "kgen bench bench/workloads/bandwidth.jsonl --filter transpose");
  command.add_option("MANIFEST", bench.manifests, "Files of calls; - is stdin")
      ->required()
      ->option_text("...");
  option(command, "--device", "DEVICE", bench.device, "cuda:N or host. Default: cuda:0");
  option(command, "--min-bytes", "SIZE", bench.min_bytes,
         "Skip calls that move less, such as 64MB");
  option(command, "--filter", "TEXT", bench.filters,
         "Time only calls whose name contains this, or whose group is this");
  command.add_flag("--exact", bench.exact, "Bake extents and strides into every kernel");
}

/// Says what is wrong with the arguments, and where the help for them is.
[[noreturn]] void fail_usage(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* command = &app;
  std::string path = "kgen";
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += " " + command->get_name();
  }
  const std::vector<std::string> extra = command->remaining();
  if (extra.empty()) fail("{}\nSee `{} --help`.", error.what(), path);

  std::vector<std::string> known;
  for (const CLI::App* below : command->get_subcommands({})) known.push_back(below->get_name());
  for (const CLI::Option* option : command->get_options()) known.push_back(option->get_name());
  fail("unexpected argument {}{}\nSee `{} --help`.", quoted_excerpt(extra[0]),
       suggestion(extra[0], std::vector<std::string_view>(known.begin(), known.end())), path);
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Generates, compiles, caches and launches memory-bound GPU kernels.", "kgen");
  app.set_version_flag("--version", "kgen " KGEN_VERSION);
  app.footer(
      "Example:\n  kgen run 'y = 2 * x' --out 'y=f32[8]' --in 'x=f32[8]'\n\n"
      "`kgen COMMAND --help` has an example of each command.");
  Action chosen;
  for (const auto add : {add_run, add_inspections, add_export, add_warm, add_cache, add_bench})
    add(app, chosen);
  add_command(app, chosen, doctor_command, "doctor",
              "Say what was found where, and the cure for what was not", "kgen doctor");

  if (argc == 1) {
    std::fputs(app.help().c_str(), stderr);
    return kBadInput;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fail_usage(app, error);
  }
  const int status = chosen();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail<Error>("cannot write to stdout");
  return status;
}

}  // namespace
}  // namespace kgen::cli

int main(int argc, char** argv) {
  try {
    return kgen::cli::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    kgen::cli::note(no_memory ? "out of host memory" : error.what());
    return kgen::cli::status_of(error);
  }
}
