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
  std::vector<std::string> words{operation.label()};
  if (operation.indexed != 0)
    words.insert(words.end(), operation.names.begin(), operation.names.end());
  return {flag, numbers_.try_emplace(std::move(words), next).first->second};
}

void CheckLog::raise_failure(ContextEpoch epoch) {
  if (epoch != epoch_) return;
  const std::lock_guard lock(mutex_);
  const std::uint32_t stored = __atomic_exchange_n(flag_, 0, __ATOMIC_RELAXED);
  if (stored == 0) return;
  const std::uint32_t operand = stored >> codegen::CheckReport::kOperandShift;
  const std::uint32_t number = stored - (operand << codegen::CheckReport::kOperandShift);
  const auto owner = std::find_if(numbers_.begin(), numbers_.end(),
                                  [&](const auto& entry) { return entry.second == number; });
  if (owner != numbers_.end() && operand != 0 && operand < owner->first.size()) {
    fail<CheckFailed>(
        "{}: a subscript of {} was out of range, or its extent was given an axis that does not "
        "exist; such reads gave 0, and such writes were dropped",
        owner->first.front(), owner->first[operand]);
  }
  fail<CheckFailed>(
      "{}: a kgen_check was false, or coord or extent was given an axis that does not exist; those "
      "elements were left unfinished",
      owner != numbers_.end() ? owner->first.front() : "an expression");
}

}  // namespace kgen::runtime
