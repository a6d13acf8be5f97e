#include "runtime/engine/counters.hpp"

namespace kgen {

void Counters::for_each(const std::function<void(const char*, std::uint64_t)>& visit) const {
  visit("memory_hits", memory_hits);
  visit("bundle_hits", bundle_hits);
  visit("disk_hits", disk_hits);
  visit("remote_hits", remote_hits);
  visit("compiled", compiled);
  visit("compile_nanoseconds", compile_nanoseconds);
  visit("fallbacks", fallbacks);
  visit("denied", denied);
  visit("compile_failures", compile_failures);
  visit("missed_absent", missed_absent);
  visit("missed_other_compiler", missed_other_compiler);
  visit("missed_damaged", missed_damaged);
  visit("missed_unreadable", missed_unreadable);
  visit("remote_absent", remote_absent);
  visit("remote_rejected", remote_rejected);
  visit("remote_failures", remote_failures);
  visit("store_failures", store_failures);
  visit("memory_evictions", memory_evictions);
  visit("disk_evictions", disk_evictions);
}

namespace runtime {

void CounterSet::add(std::uint64_t Counters::*counter, std::uint64_t amount) {
  const std::lock_guard lock(mutex_);
  totals_.*counter += amount;
}

Counters CounterSet::read() const {
  const std::lock_guard lock(mutex_);
  Counters counters = totals_;
  for (const HitCounters* context : contexts_) context->add_to(counters);
  return counters;
}

HitCounters::HitCounters(CounterSet& set) : set_(set) {
  const std::lock_guard lock(set_.mutex_);
  set_.contexts_.push_back(this);
}

HitCounters::~HitCounters() {
  const std::lock_guard lock(set_.mutex_);
  add_to(set_.totals_);
  std::erase(set_.contexts_, this);
}

void HitCounters::add_to(Counters& counters) const noexcept {
  counters.memory_hits += hits_.load(std::memory_order_relaxed);
  counters.fallbacks += fallbacks_.load(std::memory_order_relaxed);
}

}  // namespace runtime
}  // namespace kgen
