#include "tools/kgen/common/raw_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>
#include <utility>

#include "support/fail.hpp"

namespace kgen::cli {
namespace {

std::string last_error() {
  return std::generic_category().message(errno);
}

}  // namespace

std::string read_raw_file(const std::string& path, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (file && bytes.size() <= limit) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file && !file.eof()) fail("cannot read {}: {}", path, last_error());
  return bytes;
}

RawOutput::RawOutput(const std::string& path) : path_(path) {
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    if (exists) path_ = std::filesystem::canonical(path);  // Replace a link's target, not the link.
    temporary_ = fmt::format("{}.{:x}.tmp", path_, std::random_device()());
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         exists ? status.st_mode & 0777 : 0666);
  }
  if (descriptor_ < 0) fail("cannot write {}: {}", path, last_error());
}

RawOutput::~RawOutput() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void RawOutput::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail<Error>("cannot write {}: {}", path_, last_error());
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) {
    fail<Error>("cannot write {}: {}", path_, last_error());
  }
}

void RawOutput::publish() {
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    fail<Error>("cannot write {}: {}", path_, last_error());
  }
  temporary_.clear();
}

}  // namespace kgen::cli
