#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "kgen/engine.hpp"

namespace kgen::runtime {

class HitTally;

/// An engine's counters. Thread-safe.
class CounterSet {
 public:
  void add(std::uint64_t Counters::*counter, std::uint64_t amount = 1);
  Counters read() const;

 private:
  friend class HitTally;

  mutable std::mutex mutex_;
  Counters totals_;
  std::vector<const HitTally*> tallies_;
};

/// A context's share of the counters that every launch touches, on a cache line of its own. The set
/// must outlive it.
class alignas(64) HitTally {
 public:
  explicit HitTally(CounterSet& set);
  HitTally(const HitTally&) = delete;
  HitTally& operator=(const HitTally&) = delete;
  ~HitTally();

  /// A launch found its kernel in the context's own table.
  void count_hit() noexcept { hits_.fetch_add(1, std::memory_order_relaxed); }
  /// A launch ran a general kernel, wherever it found it.
  void count_fallback() noexcept { fallbacks_.fetch_add(1, std::memory_order_relaxed); }

 private:
  friend class CounterSet;
  void add_to(Counters& counters) const noexcept;

  std::atomic<std::uint64_t> hits_{0};
  std::atomic<std::uint64_t> fallbacks_{0};
  CounterSet& set_;
};

}  // namespace kgen::runtime
