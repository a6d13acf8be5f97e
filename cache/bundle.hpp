// Entries in one read-only file or block of memory, which holds no path, time or other trace of
// where it was made.
//
//     bundle = "kgen.bun" version count checksum {entry} index
//     index  = {digest offset size}        `count` of them, sorted by digest
//
// The checksum is the digest of the index. Each entry carries its own.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/entry.hpp"
#include "support/os/file.hpp"

namespace kgen::cache {

/// Version 1 has the same layout, and is read too. Its calls use fewer of a manifest's keys.
inline constexpr std::uint64_t kBundleVersion = 2;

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

  /// Over bytes that `owner` keeps alive or, if it is null, the caller does. Likewise.
  Bundle(std::string_view bytes, std::shared_ptr<const void> owner);

  /// Whether the path names a regular file that starts as a bundle does.
  static bool is_bundle(const std::string& path);

  /// The path, or "in memory": what follows "the bundle" in a message.
  const std::string& name() const noexcept { return name_; }
  bool in_memory() const noexcept { return !file_; }
  std::string_view memory() const noexcept { return memory_; }
  const std::vector<IndexEntry>& index() const noexcept { return index_; }

  /// Accepts an entry from any producer. A damaged or unreadable entry is a miss.
  Lookup find(const Key& key) const;

  /// An entry's bytes, unchecked. Throws FileError.
  std::string read(const IndexEntry& item) const { return read(item.offset, item.size); }

  /// Reads every entry, and throws FileError if one is damaged.
  void verify() const;

 private:
  std::string read(std::uint64_t offset, std::size_t size) const;
  void read_index(std::uint64_t size);

  std::string name_;
  std::optional<File> file_;
  std::string_view memory_;
  std::shared_ptr<const void> owner_;
  std::vector<IndexEntry> index_;
};

/// The same entries in the same order give the same bytes. Failures throw FileError, and leave
/// whatever was at the path as it was.
class BundleWriter {
 public:
  /// Writes to memory.
  BundleWriter() = default;
  explicit BundleWriter(const std::string& path);

  /// The file that is being written, until it is published.
  const std::string& temporary_path() const noexcept { return file_->file().path(); }

  /// No two entries may have the same descriptor.
  void add(const Entry& entry);
  void publish();

  /// What was published to memory.
  std::string take_bytes() noexcept { return std::move(memory_); }

 private:
  void write(std::uint64_t offset, std::string_view bytes);

  std::optional<AtomicFile> file_;
  std::string memory_;
  std::vector<IndexEntry> index_;
  std::uint64_t entry_bytes_ = 0;
};

/// Writes a whole bundle to a file, as BundleWriter does.
void save_bundle(std::string_view bytes, const std::string& path);

}  // namespace kgen::cache
