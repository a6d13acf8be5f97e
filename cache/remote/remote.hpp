// A Redis or Valkey server that a fleet shares. Each key is a hash with a field for each producer.
//
//     name  = "kgen:" digest             in hexadecimal
//     value = signature entry            HMAC-SHA-256 of the name and the entry
#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cache/entry.hpp"
#include "cache/remote/redis_address.hpp"

namespace kgen::cache {

/// Thread-safe.
class RemoteCache {
 public:
  static constexpr std::chrono::milliseconds kTimeout{500};
  /// How long a server that failed is left alone.
  static constexpr std::chrono::milliseconds kBackoff{30'000};

  RemoteCache(RedisAddress address, std::string secret,
              std::chrono::milliseconds backoff = kBackoff)
      : address_(std::move(address)), secret_(std::move(secret)), backoff_(backoff) {}

  /// Trouble with the server is Unreadable, and an entry without the right signature is Damaged.
  Lookup find(const Key& key, std::string_view producer);

  /// Does nothing while the server is left alone. Throws Unavailable.
  void store(const Key& key, const Entry& entry);

 private:
  using Clock = std::chrono::steady_clock;

  /// Stops storing for a while, and describes the failure.
  std::string pause_stores(const std::exception& error);

  RedisAddress address_;
  std::string secret_;
  std::chrono::milliseconds backoff_;
  // Separate, because a replica or a read-only account refuses stores and still serves entries.
  std::atomic<Clock::time_point> no_finds_until_{};
  std::atomic<Clock::time_point> no_stores_until_{};
};

}  // namespace kgen::cache
