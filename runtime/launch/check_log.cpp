#include "runtime/launch/check_log.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kgen::runtime {

codegen::CheckReport CheckLog::report_for(const codegen::Operation& operation, Backend& backend,
                                          ContextEpoch epoch) {
  std::uint32_t* const flag = backend.check_flag();
  const std::lock_guard lock(mutex_);
  flag_ = flag;
  epoch_ = epoch;
  const auto next = static_cast<std::uint32_t>(numbers_.size() + 1);
  return {flag, numbers_.try_emplace(operation.label(), next).first->second};
}

void CheckLog::raise_failure(ContextEpoch epoch) {
  if (epoch != epoch_) return;
  const std::lock_guard lock(mutex_);
  const std::uint32_t number = __atomic_exchange_n(flag_, 0, __ATOMIC_RELAXED);
  if (number == 0) return;
  const auto owner = std::find_if(numbers_.begin(), numbers_.end(),
                                  [&](const auto& entry) { return entry.second == number; });
  fail<CheckFailed>(
      "{}: a kgen_check was false, or coord was given an axis that does not exist; those elements "
      "were left unfinished",
      owner != numbers_.end() ? owner->first : "an expression");
}

}  // namespace kgen::runtime
