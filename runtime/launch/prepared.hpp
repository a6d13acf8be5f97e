#pragma once

#include "runtime/launch/launcher.hpp"

namespace kgen::runtime {

/// What a Prepared holds. Immutable once made, so launching it takes no lock.
class PreparedCall {
 public:
  /// The launcher keeps its context alive.
  PreparedCall(const CallScope& scope, std::shared_ptr<Launcher> launcher, Elementwise operation,
               codegen::Operands operands);

  /// `launcher` is that of the scope's context, which need not be the one that prepared the call.
  void run(const CallScope& scope, Launcher& launcher, List<Argument> inputs,
           List<void*> outputs) const;

 private:
  const codegen::Operation& operation() const { return codegen::Operation::of(operation_); }
  void check_arguments(List<Argument> inputs, List<void*> outputs) const;
  [[gnu::noinline]] void plan_again(const CallScope& scope, Launcher& launcher,
                                    List<Argument> inputs, List<void*> outputs) const;
  bool launch_cached(const CallScope& scope, List<Argument> inputs, List<void*> outputs) const;

  std::shared_ptr<Launcher> launcher_;
  Elementwise operation_;
  codegen::OwnedOperands operands_;
  std::vector<std::shared_ptr<Kernel>> kernels_;
  std::optional<CachedLaunch> cached_;  // If the call is one step.
};

}  // namespace kgen::runtime
