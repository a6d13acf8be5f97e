// Multi-tensor calls: one operation on many sets of operands, in a few launches.
#pragma once

#include <span>

#include "codegen/lower/lower.hpp"
#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

class MultiSteps : public Steps {
 public:
  /// One launch that serves several sets. The plan is complete but for its check report, and is
  /// rendered and launched like any other. `first` alone, given to `lower_multi`, needs the same
  /// kernel, so it is what a manifest records.
  virtual void launch_group(const Operation& operation, Operands first, const Plan& plan) = 0;

 protected:
  ~MultiSteps() = default;
};

/// How many sets the arguments of a Multi kernel have room for.
std::size_t sets_per_launch(const Operation& operation, const Variant& variant) noexcept;

/// Checks every set, and that none writes what another reads or writes, then hands over the steps.
/// Sets that are flat and share dtypes and scalars travel together; each of the others takes the
/// steps of a call of its own. Throws InvalidArgument before the first step, and asks for all
/// temporaries before the first launch.
void lower_multi(const Operation& operation, std::span<const Operands> sets, MultiSteps& steps);

}  // namespace kgen::codegen
