#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/json.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace kgen::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadInput = 2;

/// Declares a command's arguments without including CLI11, which is slow to compile. The variables
/// that receive values must live until the command has run: let the action own them.
class Command {
 public:
  /// Returns the exit status. If it throws, the message is printed, and the status is kBadInput for
  /// InvalidArgument and CompileError, else kFailed.
  using Action = std::function<int()>;

  Command(CLI::App& app, Action& chosen) noexcept : app_(&app), chosen_(&chosen) {}

  /// Adds a subcommand. `example` is a whole command line, shown by `--help`.
  Command add(const std::string& name, const std::string& summary, const std::string& example);

  /// `names` is like "-j,--jobs", and `value` is what the help calls the value, like "N".
  void flag(const std::string& names, bool& set, const std::string& help);
  void option(const std::string& names, const std::string& value, std::string& text,
              const std::string& help);
  void option(const std::string& names, const std::string& value, unsigned& number,
              const std::string& help);
  /// May be given many times, with one value each time.
  void option(const std::string& names, const std::string& value, std::vector<std::string>& texts,
              const std::string& help);

  /// Required arguments: exactly one, or at least one.
  void positional(const std::string& name, std::string& text, const std::string& help);
  void positional(const std::string& name, std::vector<std::string>& texts,
                  const std::string& help);

  void on_run(Action action);

 private:
  CLI::App* app_;
  Action* chosen_;
};

/// Writes a command's `--json` result to stdout.
void print_json(const Json& result);

/// Writes a line to stderr, after "kgen: ".
void note(std::string_view message);

}  // namespace kgen::cli
