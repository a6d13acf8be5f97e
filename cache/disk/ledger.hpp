// A directory's running totals, which spare each store a scan.
//
//     ledger = entries bytes stores checksum       three numbers and their digest
#pragma once

#include <cstdint>
#include <optional>

#include "support/os/file.hpp"

namespace kgen::cache {

struct Usage {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;

  Usage& operator+=(const Usage& other) noexcept {
    entries += other.entries;
    bytes += other.bytes;
    return *this;
  }

  bool within(const Usage& limit) const noexcept {
    return entries <= limit.entries && bytes <= limit.bytes;
  }
};

/// It is updated before an entry is written, so a crash can only leave the totals too high, and
/// that only makes the next scan come sooner.
struct Ledger {
  Usage usage;
  std::uint64_t stores = 0;  ///< Since the directory was last scanned.

  /// None if the file is new or damaged.
  static std::optional<Ledger> read(const File& file);
  void write(const File& file) const;
};

}  // namespace kgen::cache
