// The files in a cache directory. Nothing with another name is ever read or deleted.
//
//     <digest>-<slot>.kgen                  an entry
//     <digest>-<slot>.kgen.<random>.tmp     one being written
//     kgen.lock                             the ledger, and the locks of leases
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "cache/disk/ledger.hpp"
#include "cache/entry.hpp"
#include "support/os/file.hpp"

namespace kgen::cache {

/// The file names that a key may have. Several compilers' entries can then lie side by side, and a
/// machine with no compiler still finds one without listing the directory.
inline constexpr unsigned kSlots = 4;

struct StoredFile {
  std::string path;
  std::string key;  ///< The digest in its name.
  std::uint64_t bytes;
  std::chrono::system_clock::time_point used;
};

Usage usage_of(const std::vector<StoredFile>& files);

/// Failures throw FileError.
class Directory {
 public:
  explicit Directory(std::string path) : path_(std::move(path)) {}

  const std::string& path() const noexcept { return path_; }
  std::string entry_path(Digest digest, unsigned slot) const;

  /// Throws if something is there that cannot be used, or trusted.
  bool exists() const;
  void create() const;

  File open_lock_file() const;

  /// The entries, least recently used first.
  std::vector<StoredFile> list() const { return scan().entries; }

  /// Removes abandoned temporary files. If the entries are beyond `limit`, also removes the least
  /// recently used until they are within `goal`, and adds those to `removed`. Returns what is left.
  Usage shrink(Usage limit, Usage goal, Usage& removed) const;

  /// Removes all of the cache's files, and returns the entries among them.
  Usage clear() const;

 private:
  struct Contents {
    std::vector<StoredFile> entries;
    std::vector<StoredFile> temporaries;
  };

  Contents scan() const;

  std::string path_;
};

/// An entry file's bytes. Throws FileError if it is no regular file of a sane size and mode.
std::string read_entry_file(const File& file);

/// Returns whether the file is gone.
bool remove_file(const std::string& path) noexcept;

}  // namespace kgen::cache
