// Running other programs.
#pragma once

#include <string>
#include <vector>

namespace kgen {

/// Looks for a bare name on the PATH, but never in the current directory. Empty if it is not found.
std::string find_program(const std::string& name);

/// Empty if it cannot be read.
std::string whole_file(const std::string& path);

/// A private folder that is removed with all in it. Making one may throw Unavailable.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const noexcept { return path_; }

 private:
  std::string path_;
};

/// Runs a program, with no shell, until it ends. `command[0]` is its path. It reads nothing, writes
/// its messages to the file `log`, and sees this process's environment with `settings` (each
/// "NAME=value") on top. Returns false if it is known to have failed. Throws Unavailable if it
/// cannot start or is killed.
bool run_program(std::vector<std::string> command, std::vector<std::string> settings,
                 const std::string& log);

}  // namespace kgen
