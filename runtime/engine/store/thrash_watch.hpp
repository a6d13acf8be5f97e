#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "support/digest.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// Notices when an LRU keeps evicting keys that are then needed again. Thread-safe.
class ThrashWatch {
 public:
  static constexpr std::uint64_t kReloadsToWarn = 32;

  void note_eviction(std::string_view key) {
    const std::uint64_t hash = hash_bytes(key.data(), key.size());
    const std::lock_guard lock(mutex_);
    evicted_.resize(kRemembered);
    evicted_[hash % kRemembered] = hash;
  }

  /// Returns true once, when enough of the keys that missed had been evicted before.
  bool note_miss(std::string_view key) {
    const std::uint64_t hash = hash_bytes(key.data(), key.size());
    const std::lock_guard lock(mutex_);
    return !evicted_.empty() && evicted_[hash % kRemembered] == hash &&
           ++reloads_ == kReloadsToWarn;
  }

 private:
  static constexpr std::size_t kRemembered = 16384;

  Mutex mutex_;
  std::vector<std::uint64_t> evicted_;
  std::uint64_t reloads_ = 0;
};

}  // namespace kgen::runtime
