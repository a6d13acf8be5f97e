#pragma once

#include <string>
#include <vector>

namespace kgen::runtime {

/// Runs a program, with no shell, until it ends. `command[0]` is its path. It reads nothing, writes
/// its messages to the file `log`, and sees this process's environment with `settings` (each
/// "NAME=value") on top. Returns false if it is known to have failed. Throws Unavailable if it
/// cannot start or is killed.
bool run_program(std::vector<std::string> command, std::vector<std::string> settings,
                 const std::string& log);

}  // namespace kgen::runtime
