// The only file that includes CLI11.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <new>

#include "kgen/error.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/kgen/commands/commands.hpp"

namespace kgen::cli {

Command Command::add(const std::string& name, const std::string& summary,
                     const std::string& example) {
  app_->require_subcommand(1);
  CLI::App* command = app_->add_subcommand(name, summary);
  command->require_subcommand(0, 0)->footer("Example:\n  " + example);
  return {*command, *chosen_};
}

void Command::flag(const std::string& names, bool& set, const std::string& help) {
  app_->add_flag(names, set, help);
}

void Command::option(const std::string& names, const std::string& value, std::string& text,
                     const std::string& help) {
  app_->add_option(names, text, help)->option_text(value);
}

void Command::option(const std::string& names, const std::string& value, unsigned& number,
                     const std::string& help) {
  app_->add_option(names, number, help)->option_text(value);
}

void Command::option(const std::string& names, const std::string& value,
                     std::vector<std::string>& texts, const std::string& help) {
  app_->add_option(names, texts, help)->option_text(value)->allow_extra_args(false);
}

void Command::positional(const std::string& name, std::string& text, const std::string& help) {
  app_->add_option(name, text, help)->required()->option_text(" ");
}

void Command::positional(const std::string& name, std::vector<std::string>& texts,
                         const std::string& help) {
  app_->add_option(name, texts, help)->required()->option_text("...");
}

void Command::on_run(Action action) {
  app_->callback([chosen = chosen_, action = std::move(action)] { *chosen = action; });
}

void print_json(const Json& result) {
  fmt::print("{}\n", result.text());
}

void note(std::string_view message) {
  std::fprintf(stderr, "kgen: %.*s\n", static_cast<int>(message.size()), message.data());
}

namespace {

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
  CLI::App app("Generates, compiles, caches and launches elementwise and strided-copy GPU kernels.",
               "kgen");
  app.set_version_flag("--version", "kgen " KGEN_VERSION);
  app.footer(
      "Example:\n  kgen run 'y = 2 * x' --out 'y=f32[8]' --in 'x=f32[8]'\n\n"
      "`kgen COMMAND --help` has an example of each command.");
  Command::Action chosen;
  Command root(app, chosen);
  add_run(root);
  add_source(root);
  add_ptx(root);
  add_sass(root);
  add_explain(root);
  add_warm(root);
  add_cache(root);
  add_bench(root);
  add_doctor(root);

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

int report(const char* message, int status) {
  note(message);
  return status;
}

}  // namespace
}  // namespace kgen::cli

int main(int argc, char** argv) {
  using kgen::cli::report;
  try {
    return kgen::cli::parse_and_run(argc, argv);
  } catch (const kgen::InvalidArgument& error) {
    return report(error.what(), kgen::cli::kBadInput);
  } catch (const kgen::CompileError& error) {
    return report(error.what(), kgen::cli::kBadInput);
  } catch (const std::bad_alloc&) {
    return report("out of host memory", kgen::cli::kFailed);
  } catch (const std::exception& error) {
    return report(error.what(), kgen::cli::kFailed);
  }
}
