#pragma once

#include <cstdint>
#include <vector>

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// Names one kernel in memory, so that a table can be searched with a plan and no allocation.
class KernelId {
 public:
  KernelId(const Operation& operation, const Plan& plan);

  static std::uint64_t hash(const Operation& operation, const Plan& plan) noexcept;

  /// Whether the plan renders to this kernel. It compares everything, never only a hash.
  bool matches(const Operation& operation, const Plan& plan) const noexcept;

 private:
  Elementwise operation_;
  Variant variant_;
  std::vector<std::uint64_t> geometry_;  // Empty unless the kernel is exact.
};

}  // namespace kgen::codegen
