#include "runtime/engine/recorder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

#include "cache/disk/lease.hpp"
#include "support/fail.hpp"
#include "support/os/file.hpp"
#include "support/os/signal_shield.hpp"

namespace kgen::runtime {
namespace {

constexpr std::size_t kSniffedBytes = 16;

void append_line(const std::string& path, std::string line) {
  make_directories(std::filesystem::path(path).parent_path());
  File file = File::open(path, O_RDWR | O_CREAT | O_APPEND);
  // O_APPEND alone is not atomic on NFS, and would not let a partial line be taken back.
  const cache::Lease lock(File::open(path, O_WRONLY), 0);
  const SignalShield shield;

  const off_t size = file.status().st_size;
  // Both UTF-16 and a bundle have a NUL near their start.
  if (size > 0 && file.read(0, kSniffedBytes).find('\0') != std::string::npos) {
    fail<FileError>("{} is not a manifest in UTF-8", path);
  }
  if (size > 0 && file.read(size - 1, 1) != "\n") line.insert(0, 1, '\n');
  try {
    file.append(line + '\n');
  } catch (const FileError&) {
    std::ignore = ftruncate(file.descriptor(), size);
    throw;
  }
  file.close();
}

}  // namespace

void Recorder::record(const KernelRequest& request) {
  if (path_.empty() || !is_new(request.program)) return;
  try {
    append_line(path_, request.line());
  } catch (const FileError& error) {
    if (!warned_.exchange(true))
      log_.warn("calls are not recorded (KGEN_RECORD): {}", error.what());
  }
}

bool Recorder::is_new(const codegen::Program& program) {
  const Digest digest = Digest::of(program.descriptor);
  const std::lock_guard lock(mutex_);
  return seen_.insert(digest).second;
}

}  // namespace kgen::runtime
