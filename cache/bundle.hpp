// Entries in one read-only file, which holds no path, time or other trace of where it was made.
//
//     bundle = "kgen.bun" version count checksum {entry} {place}
//     place  = digest offset size          where an entry lies; ordered by its descriptor's digest
//
// The checksum is the digest of the `count` places, and each entry carries its own.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cache/entry.hpp"
#include "support/file.hpp"

namespace kgen::cache {

inline constexpr std::uint64_t kBundleVersion = 1;

struct Place {
  Digest digest;
  std::uint64_t offset;
  std::uint64_t size;
};

/// Thread-safe. The file stays open, so a new bundle may be renamed over it at any time.
class Bundle {
 public:
  /// Reads the header and the places, and no entry. Throws FileError.
  explicit Bundle(const std::string& path);

  /// Whether the path names a regular file that starts as a bundle does.
  static bool is_bundle(const std::string& path);

  const std::string& path() const noexcept { return file_.path(); }
  const std::vector<Place>& places() const noexcept { return places_; }

  /// Takes an entry from any producer. Any trouble is a miss.
  Lookup find(const Key& key) const;

  /// An entry's bytes, unchecked. Throws FileError.
  std::string read(const Place& place) const { return file_.read(place.offset, place.size); }

 private:
  File file_;
  std::vector<Place> places_;
};

/// The same entries in the same order give the same bytes. Failures throw FileError, and leave
/// whatever was at the path as it was.
class BundleWriter {
 public:
  explicit BundleWriter(const std::string& path);

  /// The file that is being written, until it is published.
  const std::string& draft_path() const noexcept { return draft_.file().path(); }

  /// No two entries may have the same descriptor.
  void add(const Entry& entry);
  void publish();

 private:
  AtomicFile draft_;
  std::vector<Place> places_;
  std::uint64_t end_;
};

}  // namespace kgen::cache
