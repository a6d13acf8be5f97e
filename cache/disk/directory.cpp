#include "cache/disk/directory.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "support/fail.hpp"

namespace kgen::cache {
namespace {

constexpr std::string_view kLockName = "/kgen.lock";
constexpr std::string_view kEntryPattern = "################################-#.kgen";
constexpr std::string_view kTemporaryPattern =
    "################################-#.kgen.################.tmp";
constexpr std::size_t kKeyDigits = 32;
/// No writer takes this long, so an older temporary file has been abandoned.
constexpr std::chrono::minutes kTemporaryLifetime{10};

/// In a pattern, '#' stands for a hexadecimal digit.
bool fits_pattern(std::string_view name, std::string_view pattern) {
  return std::equal(name.begin(), name.end(), pattern.begin(), pattern.end(), [](char c, char p) {
    return p == '#' ? (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f') : c == p;
  });
}

std::chrono::system_clock::time_point modified_at(const struct stat& status) {
  return std::chrono::system_clock::time_point(std::chrono::seconds(status.st_mtim.tv_sec) +
                                               std::chrono::nanoseconds(status.st_mtim.tv_nsec));
}

/// Entries are code that the host will run.
void require_trusted(const struct stat& status, const std::string& path) {
  if ((status.st_mode & S_IWOTH) != 0) {
    fail<FileError>("any user can write to {}, so it is not trusted (chmod o-w mends that)", path);
  }
}

struct CloseDirectory {
  void operator()(DIR* stream) const noexcept { closedir(stream); }
};

}  // namespace

std::string Directory::entry_path(Digest digest, unsigned slot) const {
  return fmt::format("{}/{}-{}.kgen", path_, digest.hex(), slot);
}

bool Directory::exists() const {
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) {
    if (errno != ENOENT) fail_from_errno("open", path_);
    return false;
  }
  if (!S_ISDIR(status.st_mode)) fail<FileError>("{} is not a directory", path_);
  require_trusted(status, path_);
  return true;
}

void Directory::create() const {
  if (exists()) return;
  make_directories(path_);
  // Someone else may have made it first.
  if (!exists()) fail_from_errno("create", path_);
}

File Directory::open_lock_file() const {
  return File::open(path_ + std::string(kLockName), O_RDWR | O_CREAT | O_NOFOLLOW);
}

Directory::Contents Directory::scan() const {
  Contents contents;
  if (!exists()) return contents;
  const std::unique_ptr<DIR, CloseDirectory> stream(opendir(path_.c_str()));
  if (stream == nullptr) fail_from_errno("list", path_);

  while (const dirent* item = readdir(stream.get())) {
    const std::string_view name = item->d_name;
    const bool is_entry = fits_pattern(name, kEntryPattern);
    if (!is_entry && !fits_pattern(name, kTemporaryPattern)) continue;
    struct stat status {};
    if (fstatat(dirfd(stream.get()), item->d_name, &status, 0) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;
    (is_entry ? contents.entries : contents.temporaries)
        .push_back({fmt::format("{}/{}", path_, name), std::string(name.substr(0, kKeyDigits)),
                    static_cast<std::uint64_t>(status.st_size), modified_at(status)});
  }
  std::sort(contents.entries.begin(), contents.entries.end(),
            [](const StoredFile& a, const StoredFile& b) { return a.used < b.used; });
  return contents;
}

Usage usage_of(const std::vector<StoredFile>& files) {
  Usage usage;
  for (const StoredFile& file : files) usage += {1, file.bytes};
  return usage;
}

Usage Directory::shrink(Usage limit, Usage goal, Usage& removed) const {
  const Contents contents = scan();
  const auto abandoned = std::chrono::system_clock::now() - kTemporaryLifetime;
  for (const StoredFile& temporary : contents.temporaries) {
    if (temporary.used < abandoned) remove_file(temporary.path);
  }

  Usage left = usage_of(contents.entries);
  if (left.within(limit)) return left;
  for (const StoredFile& entry : contents.entries) {
    if (left.within(goal)) break;
    if (!remove_file(entry.path)) continue;
    left = {left.entries - 1, left.bytes - entry.bytes};
    removed += {1, entry.bytes};
  }
  return left;
}

Usage Directory::clear() const {
  const Contents contents = scan();
  for (const StoredFile& entry : contents.entries) {
    if (!remove_file(entry.path)) fail_from_errno("remove", entry.path);
  }
  for (const StoredFile& temporary : contents.temporaries) remove_file(temporary.path);
  remove_file(path_ + std::string(kLockName));
  return usage_of(contents.entries);
}

std::string read_entry_file(const File& file) {
  const struct stat status = file.status();
  const auto size = static_cast<std::size_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || size > kMaxEntryBytes) {
    fail<FileError>("{} is not an entry", file.path());
  }
  require_trusted(status, file.path());
  return file.read(0, size);
}

bool remove_file(const std::string& path) noexcept {
  return unlink(path.c_str()) == 0 || errno == ENOENT;
}

}  // namespace kgen::cache
