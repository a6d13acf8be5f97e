#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "cache/bundle.hpp"
#include "cache/disk/disk.hpp"
#include "cache/remote/remote.hpp"
#include "runtime/device/compiler.hpp"
#include "runtime/engine/counters.hpp"
#include "runtime/engine/log.hpp"
#include "runtime/engine/settings.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// The bundles, the disk and the remote that the settings ask for. A failure in one is counted and
/// logged, and never thrown. Thread-safe.
class Tiers {
 public:
  /// Any one of these will do; the first is the best.
  using Keys = std::span<const cache::Key>;

  Tiers(const Settings& settings, const Log& log, CounterSet& counters);

  bool has_bundles() const { return !bundles().empty(); }

  /// Puts a bundle ahead of the others, in place of any with the same path or bytes. Throws
  /// FileError.
  void add_bundle(const std::string& path);
  void add_bundle(std::shared_ptr<const cache::Bundle> bundle);

  cache::Lookup find_in_bundles(Keys keys, const std::function<bool(const cache::Entry&)>& usable);
  cache::Lookup find_on_disk(Keys keys, std::string_view producer);

  /// The `rebuild_advice` of each stale bundle, a line each. A bundle is examined once.
  std::string stale_bundles(const Compiler& compiler);
  void warn_about_stale_bundles(const Compiler& compiler);

  /// Counts its own misses, and keeps what it finds on disk.
  std::optional<cache::Entry> find_on_remote(Keys keys, std::string_view producer);

  /// Counts the cause of a miss in the bundles and on disk.
  void count(cache::Miss miss);

  /// Null if other processes cannot be made to wait.
  std::unique_ptr<cache::Lease> lease(const cache::Key& key) const;

  void store_on_disk(const cache::Entry& entry);
  void store_on_remote(const cache::Entry& entry);

 private:
  struct OpenBundle {
    explicit OpenBundle(std::shared_ptr<const cache::Bundle> opened)
        : contents(std::move(opened)) {}

    std::shared_ptr<const cache::Bundle> contents;
    std::optional<std::string> advice;  // Guarded by `mutex_`.
  };

  std::vector<std::shared_ptr<OpenBundle>> bundles() const;
  void warn_about_disk(std::string_view problem);

  const Log& log_;
  CounterSet& counters_;
  mutable Mutex mutex_;
  std::vector<std::shared_ptr<OpenBundle>> bundles_;
  std::optional<cache::DiskCache> disk_;
  std::optional<cache::RemoteCache> remote_;
  std::atomic<bool> checked_for_stale_{false};
  std::atomic<bool> warned_about_bundle_{false};
  std::atomic<bool> warned_about_disk_{false};
  std::atomic<bool> warned_about_signature_{false};
};

}  // namespace kgen::runtime
