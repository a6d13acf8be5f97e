// From a call as the user made it to the kernel launches that carry it out.
#pragma once

#include <cstddef>

#include "codegen/ops/operation.hpp"
#include "codegen/types/operands.hpp"

namespace kgen::codegen {

/// Receives the steps of a call, in the order in which they must run.
class Steps {
 public:
  /// Device memory, aligned to 256 bytes, that must last until the call's launches have run. All
  /// temporaries are asked for before the first launch.
  virtual void* temporary(std::size_t bytes) = 0;

  /// One kernel launch. The operands are fit for `make_plan`.
  virtual void launch(const Operation& operation, Operands operands) = 0;

 protected:
  ~Steps() = default;
};

/// Checks a call and hands over its steps: none if it is empty, usually one, and more if an input
/// overlaps an output or a reshape needs a temporary. Throws InvalidArgument before the first step.
/// It does not check where the operands live, and allocates only if it asks for a temporary.
void lower(const Operation& operation, Operands operands, Steps& steps);

}  // namespace kgen::codegen
