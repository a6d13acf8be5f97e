// Entries in one read-only file, which holds no path, time or other trace of where it was made.
//
//     bundle = "kgen.bun" version count checksum {entry} index
//     index  = {digest offset size}        `count` of them, sorted by digest
//
// The checksum is the digest of the index. Each entry carries its own.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cache/entry.hpp"
#include "support/file.hpp"

namespace kgen::cache {

inline constexpr std::uint64_t kBundleVersion = 1;

/// Where the entry with this key lies in the file.
struct IndexEntry {
  Digest digest;
  std::uint64_t offset;
  std::uint64_t size;
};

/// Thread-safe. The file stays open, so a new bundle may be renamed over it at any time.
class Bundle {
 public:
  /// Reads the header and the index, and no entry. Throws FileError.
  explicit Bundle(const std::string& path);

  /// Whether the path names a regular file that starts as a bundle does.
  static bool is_bundle(const std::string& path);

  const std::string& path() const noexcept { return file_.path(); }
  const std::vector<IndexEntry>& index() const noexcept { return index_; }

  /// Accepts an entry from any producer. A damaged or unreadable entry is a miss.
  Lookup find(const Key& key) const;

  /// An entry's bytes, unchecked. Throws FileError.
  std::string read(const IndexEntry& item) const { return file_.read(item.offset, item.size); }

 private:
  File file_;
  std::vector<IndexEntry> index_;
};

/// The same entries in the same order give the same bytes. Failures throw FileError, and leave
/// whatever was at the path as it was.
class BundleWriter {
 public:
  explicit BundleWriter(const std::string& path);

  /// The file that is being written, until it is published.
  const std::string& temporary_path() const noexcept { return file_.file().path(); }

  /// No two entries may have the same descriptor.
  void add(const Entry& entry);
  void publish();

 private:
  AtomicFile file_;
  std::vector<IndexEntry> index_;
  std::uint64_t end_;
};

}  // namespace kgen::cache
