// Files, by their descriptors. Failures throw FileError.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "kgen/error.hpp"

namespace kgen {

/// The group may write if the umask allows it, so that accounts can share a cache. Others never
/// may.
inline constexpr mode_t kFileMode = 0664;
inline constexpr mode_t kDirectoryMode = 0775;

class FileError : public Error {
 public:
  using Error::Error;
};

/// Throws "cannot <action> <path>: <what errno says>".
[[noreturn]] void fail_from_errno(std::string_view action, std::string_view path);

/// An open file or directory.
class File {
 public:
  static File open(const std::string& path, int flags);
  static std::optional<File> open_if_present(const std::string& path, int flags);

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(path_, other.path_);
    return *this;
  }
  ~File();

  int descriptor() const noexcept { return descriptor_; }
  const std::string& path() const noexcept { return path_; }
  struct stat status() const;

  /// Gives fewer bytes only where the file ends.
  std::string read(std::uint64_t offset, std::size_t size) const;
  void write(std::uint64_t offset, std::string_view bytes) const;

  /// Writes at the current position, so the file may be a pipe or a terminal.
  void append(std::string_view bytes) const;

  /// Sets the time of modification to now, if that is allowed.
  void touch() const noexcept;

  /// Unlike the destructor, reports an error: NFS and quotas may refuse data as late as this.
  void close();

 private:
  friend class AtomicFile;

  File(int descriptor, std::string path) noexcept
      : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  std::string path_;
};

/// A file that appears whole or not at all: a temporary beside it is written, and then renamed.
class AtomicFile {
 public:
  /// What to do about a file that is at the path already.
  enum class Existing : bool {
    Replace,
    /// For a path that the user named. A link is followed, a file keeps its mode, and a pipe or a
    /// device is written in place.
    Respect,
  };

  explicit AtomicFile(std::string path, Existing existing = Existing::Replace);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  const File& file() const noexcept { return file_; }
  void publish();

 private:
  std::string path_;
  File file_{-1, {}};
  bool is_temporary_ = true;
};

/// Makes a directory and its parents, unless they exist.
void make_directories(const std::string& path);

}  // namespace kgen
