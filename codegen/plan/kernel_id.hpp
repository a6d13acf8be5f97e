#pragma once

#include <cstdint>
#include <vector>

#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// A kernel's key in in-memory tables. A look-up needs only a plan: no source and no allocation.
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
