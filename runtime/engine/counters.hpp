#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "kgen/engine.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

class HitCounters;

/// An engine's counters. Thread-safe.
class CounterSet {
 public:
  void add(std::uint64_t Counters::*counter, std::uint64_t amount = 1);
  Counters read() const;

 private:
  friend class HitCounters;

  mutable Mutex mutex_;
  Counters totals_;
  std::vector<const HitCounters*> contexts_;
};

/// A context's share of the counters that every launch touches, on a cache line of its own. The set
/// must outlive it.
class alignas(64) HitCounters {
 public:
  explicit HitCounters(CounterSet& set);
  HitCounters(const HitCounters&) = delete;
  HitCounters& operator=(const HitCounters&) = delete;
  ~HitCounters();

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
