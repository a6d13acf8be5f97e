#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "cache/disk/directory.hpp"
#include "cache/disk/lease.hpp"
#include "cache/entry.hpp"

namespace kgen::cache {

/// A bounded directory of entries that any number of threads and processes share. It keeps nothing
/// open between calls, so the directory may be deleted or moved at any time.
class DiskCache {
 public:
  DiskCache(std::string path, Usage limit) : directory_(std::move(path)), limit_(limit) {}

  const Directory& directory() const noexcept { return directory_; }

  /// Takes no lock and needs no write access. An entry that cannot be read is a miss.
  Lookup find(const Key& key, std::string_view producer) const;

  /// Waits until no other process is making the key's entry, and keeps others waiting meanwhile.
  /// Null if the directory does not allow that.
  std::unique_ptr<Lease> lease(const Key& key) const;

  /// Publishes the entry, in place of a damaged one if there is one, and returns what was evicted
  /// to make room. Throws FileError, and then has left nothing behind.
  Usage store(const Key& key, const Entry& entry);

  /// Brings the directory within the limit now, and returns what was evicted. Throws FileError.
  Usage prune();

 private:
  Lookup read_slot(const Key& key, unsigned slot, std::string_view producer) const;
  unsigned choose_slot(const Key& key, std::string_view producer) const;
  std::unique_ptr<Lease> lease_ledger();
  Usage make_room(std::uint64_t bytes);

  Directory directory_;
  Usage limit_;
  /// Set when a stopped process holds the ledger's lease, which until then is not waited for.
  std::atomic<std::chrono::steady_clock::time_point> ledger_stuck_until_{};
};

}  // namespace kgen::cache
