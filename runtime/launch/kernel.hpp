#pragma once

#include <memory>

#include "codegen/plan/kernel_id.hpp"
#include "codegen/plan/plan.hpp"
#include "runtime/device/backend.hpp"
#include "runtime/launch/kernel_table.hpp"

namespace kgen::runtime {

/// A generated kernel, loaded in one context. Immutable but for its residence.
struct Kernel {
  codegen::KernelId id;
  std::shared_ptr<Code> code{};
  Code::Function function{};
  ContextEpoch epoch = kNoEpoch;
  bool dependent_launch = false;
  /// The code is the general kernel, standing in for the one that `id` names.
  bool general = false;
  /// The flag is null unless the operation can fail.
  codegen::CheckReport report{};
  Residence residence{};
};

}  // namespace kgen::runtime
