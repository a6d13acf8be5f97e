#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "codegen/ops/operation.hpp"
#include "codegen/plan/plan.hpp"
#include "runtime/device/backend.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// Tells which operation's check or subscript failed, from the number that its kernel stored.
/// Thread-safe.
class CheckLog {
 public:
  /// What the operation's kernels are to write, and where.
  codegen::CheckReport report_for(const codegen::Operation& operation, Backend& backend,
                                  ContextEpoch epoch);

  /// Throws CheckFailed if a check has failed since the last call.
  void raise_failure(ContextEpoch epoch);

 private:
  Mutex mutex_;
  std::uint32_t* flag_ = nullptr;
  std::atomic<ContextEpoch> epoch_{kNoEpoch};
  // Kept for good, since a graph may fail a check long after its kernel was evicted.
  std::map<std::vector<std::string>, std::uint32_t> numbers_;  // By label, then operands' names.
};

}  // namespace kgen::runtime
