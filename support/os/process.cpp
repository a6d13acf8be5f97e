#include "support/os/process.hpp"

#include "support/os/environment.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string_view>
#include <system_error>

#include "support/fail.hpp"

namespace kgen {
namespace {

// A null-terminated array of the strings, as exec takes.
std::vector<char*> exec_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void add_inherited_environment(std::vector<std::string>& settings) {
  const std::vector<std::string> given = settings;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    if (std::none_of(given.begin(), given.end(),
                     [name](const std::string& setting) { return setting.starts_with(name); })) {
      settings.emplace_back(inherited);
    }
  }
}

pid_t spawn_logged(char* const* command, char* const* environment, const std::string& log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

  // A compiler waits for children of its own, which an inherited, ignored SIGCHLD would spoil.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error = posix_spawn(&child, command[0], &files, &attributes, command, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    fail<Unavailable>("cannot start {}: {}", command[0], std::generic_category().message(error));
  }
  return child;
}

bool is_program(const std::string& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? name : "";
  const std::string path = environment_text("PATH");
  std::istringstream folders(path.empty() ? "/usr/local/bin:/usr/bin:/bin" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = fmt::format("{}/{}", folder, name);
    if (folder.starts_with('/') && is_program(candidate)) return candidate;
  }
  return "";
}

std::string whole_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

ScratchFolder::ScratchFolder() {
  for (const std::string& parent :
       {environment_text("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")}) {
    path_ = parent + "/kgen-XXXXXX";
    if (parent.starts_with('/') && mkdtemp(path_.data()) != nullptr) return;
  }
  fail<Unavailable>("cannot make a temporary folder: {}; set TMPDIR",
                    std::generic_category().message(errno));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

bool run_program(std::vector<std::string> command, std::vector<std::string> settings,
                 const std::string& log) {
  add_inherited_environment(settings);
  const pid_t child = spawn_logged(exec_array(command).data(), exec_array(settings).data(), log);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    // The host program ignores SIGCHLD or reaps children itself, so the status is lost.
    if (errno != EINTR) return true;
  }
  if (WIFSIGNALED(status)) {
    fail<Unavailable>("{} was ended by signal {}", command[0], WTERMSIG(status));
  }
  return WEXITSTATUS(status) == 0;
}

}  // namespace kgen
