#include "support/os/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <system_error>

#include "support/fail.hpp"

namespace kgen {

void fail_from_errno(std::string_view action, std::string_view path) {
  fail<FileError>("cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

File File::open(const std::string& path, int flags) {
  std::optional<File> file = open_if_present(path, flags);
  if (!file) fail_from_errno((flags & O_CREAT) != 0 ? "create" : "open", path);
  return std::move(*file);
}

std::optional<File> File::open_if_present(const std::string& path, int flags) {
  // Without O_NONBLOCK, a FIFO in the file's place would hang the caller.
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, kFileMode);
  if (descriptor >= 0) return File(descriptor, path);
  if (errno != ENOENT) fail_from_errno((flags & O_CREAT) != 0 ? "create" : "open", path);
  return std::nullopt;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

struct stat File::status() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_from_errno("examine", path_);
  return status;
}

std::string File::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor_, bytes.data() + done, size - done, static_cast<off_t>(offset + done)));
    if (count < 0) fail_from_errno("read", path_);
    if (count == 0) break;
    done += static_cast<std::size_t>(count);
  }
  bytes.resize(done);
  return bytes;
}

void File::write(std::uint64_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(pwrite(
        descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count <= 0) fail_from_errno("write", path_);
    done += static_cast<std::size_t>(count);
  }
}

void File::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count <= 0) fail_from_errno("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::touch() const noexcept {
  // The filesystem's own clock is too coarse to order uses, but only the owner may set another.
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::array<timespec, 2> times{now, now};
  if (futimens(descriptor_, times.data()) != 0 && errno == EPERM) futimens(descriptor_, nullptr);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_from_errno("write", path_);
}

AtomicFile::AtomicFile(std::string path, Existing existing) : path_(std::move(path)) {
  struct stat old {};
  const bool respected = existing == Existing::Respect && lstat(path_.c_str(), &old) == 0;
  // A link that leads nowhere is not replaced either: opening it fails.
  is_temporary_ = !respected || (stat(path_.c_str(), &old) == 0 && S_ISREG(old.st_mode));
  if (is_temporary_) {
    if (respected) path_ = std::filesystem::canonical(path_);
    // From the kernel, since a process id repeats across containers, and a seed across forks.
    std::uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0) fail_from_errno("write", path_);
    file_.path_ = fmt::format("{}.{:016x}.tmp", path_, random);
  } else {
    file_.path_ = path_;
  }
  file_.descriptor_ =
      ::open(file_.path_.c_str(), O_WRONLY | O_CLOEXEC | (is_temporary_ ? O_CREAT | O_EXCL : 0),
             respected ? old.st_mode & 0777 : kFileMode);
  if (file_.descriptor_ < 0) fail_from_errno("write", path_);
}

AtomicFile::~AtomicFile() {
  if (is_temporary_) unlink(file_.path().c_str());
}

void AtomicFile::publish() {
  file_.close();
  if (is_temporary_ && std::rename(file_.path().c_str(), path_.c_str()) != 0) {
    fail_from_errno("write", path_);
  }
  is_temporary_ = false;
}

void make_directories(const std::string& path) {
  const auto made = [&] { return mkdir(path.c_str(), kDirectoryMode) == 0 || errno == EEXIST; };
  if (made()) return;
  const std::size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash > 0) {
    make_directories(path.substr(0, slash));
    if (made()) return;
  }
  fail_from_errno("create", path);
}

}  // namespace kgen
