#include "codegen/plan/kernel_id.hpp"

#include <algorithm>
#include <type_traits>

#include "support/digest.hpp"

namespace kgen::codegen {
namespace {

std::span<const std::uint64_t> exact_geometry(const Plan& plan) noexcept {
  return plan.variant.traversal.exact ? plan.arguments.geometry()
                                      : std::span<const std::uint64_t>();
}

}  // namespace

KernelId::KernelId(const Operation& operation, const Plan& plan)
    : operation_(operation.handle()), variant_(plan.variant) {
  const auto geometry = exact_geometry(plan);
  geometry_.assign(geometry.begin(), geometry.end());
}

std::uint64_t KernelId::hash(const Operation& operation, const Plan& plan) noexcept {
  const std::string_view variant = plan.variant.bytes();
  const std::uint64_t hash = hash_bytes(variant.data(), variant.size(), operation.digest.low);
  const auto geometry = exact_geometry(plan);
  return geometry.empty() ? hash : hash_bytes(geometry.data(), geometry.size_bytes(), hash);
}

bool KernelId::matches(const Operation& operation, const Plan& plan) const noexcept {
  const auto geometry = exact_geometry(plan);
  return variant_ == plan.variant && Operation::of(operation_) == operation &&
         std::equal(geometry.begin(), geometry.end(), geometry_.begin(), geometry_.end());
}

}  // namespace kgen::codegen
