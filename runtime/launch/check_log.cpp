#include "runtime/launch/check_log.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kgen::runtime {

codegen::CheckReport CheckLog::enrol(const codegen::Operation& operation, Backend& backend,
                                     ContextEpoch epoch) {
  std::uint32_t* const flag = backend.check_flag();
  const std::lock_guard lock(mutex_);
  flag_ = flag;
  epoch_ = epoch;
  const auto next = static_cast<std::uint32_t>(tickets_.size() + 1);
  return {flag, tickets_.try_emplace(operation.label(), next).first->second};
}

void CheckLog::raise_failure(ContextEpoch epoch) {
  if (epoch != epoch_) return;
  const std::lock_guard lock(mutex_);
  const std::uint32_t ticket = __atomic_exchange_n(flag_, 0, __ATOMIC_RELAXED);
  if (ticket == 0) return;
  const auto owner = std::find_if(tickets_.begin(), tickets_.end(),
                                  [&](const auto& entry) { return entry.second == ticket; });
  fail<CheckFailed>(
      "{}: a kgen_check was false, or coord was given an axis that does not exist; those elements "
      "were left unfinished",
      owner != tickets_.end() ? owner->first : "an expression");
}

}  // namespace kgen::runtime
