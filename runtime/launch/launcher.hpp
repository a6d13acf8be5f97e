#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include "codegen/plan/plan.hpp"
#include "runtime/device/backend.hpp"
#include "runtime/engine/engine_core.hpp"
#include "runtime/launch/check_log.hpp"
#include "runtime/launch/kernel.hpp"
#include "runtime/launch/kernel_table.hpp"
#include "runtime/launch/launch_cache.hpp"
#include "runtime/user_kernels/source_module.hpp"

namespace kgen::runtime {

class CallScope;

/// A context's loaded code, and the way from a call to its launches. Thread-safe. Its lock is never
/// held while code is compiled, loaded or launched.
class Launcher {
 public:
  /// A kernel, and the grid for a plan whose arguments are now complete.
  struct Ready {
    std::shared_ptr<Kernel> kernel;
    codegen::LaunchConfig shape;
  };

  Launcher(const Engine& engine, Backend& backend);

  EngineCore& engine() const noexcept { return *engine_; }
  CheckLog& checks() noexcept { return checks_; }

  /// Checks and launches a call. It allocates only if a kernel or a temporary is needed.
  void run(const CallScope& scope, const codegen::Operation& operation, codegen::Operands operands);

  /// Finds or loads the kernel of one step that `lower` gave. If only the general kernel is to be
  /// had, the plan is made again for that.
  Ready ready(const CallScope& scope, const codegen::Operation& operation,
              codegen::Operands operands, codegen::Plan& plan);

  /// The same for a launch of a multi-tensor call. The kernel is null if there is only a general
  /// one, which cannot serve a group.
  Ready ready_group(const CallScope& scope, const codegen::Operation& operation,
                    codegen::Operands first, codegen::Plan& plan);

  void launch(const CallScope& scope, const Kernel& kernel, codegen::LaunchConfig shape,
              std::span<std::uint64_t> arguments);

  std::shared_ptr<SourceModule> module_for(const CallScope& scope, std::string_view source,
                                           bool fast_math);

 private:
  class CallSteps;

  bool repeat(const CallScope& scope, const codegen::Operation& operation,
              codegen::Operands operands, const Signature& signature);
  void remember(const codegen::Operation& operation, const Signature& signature,
                codegen::Operands operands, const codegen::Plan& plan, const Ready& ready);

  std::shared_ptr<Kernel> find(ContextEpoch epoch, const codegen::Operation& operation,
                               const codegen::Plan& plan);
  std::shared_ptr<Kernel> load(const CallScope& scope, const codegen::Operation& operation,
                               const codegen::Plan& plan, const Image& image);
  std::shared_ptr<Kernel> stand_in(const CallScope& scope, const codegen::Operation& operation,
                                   codegen::Operands operands, const codegen::Plan& plan,
                                   const Image& image);
  std::shared_ptr<Kernel> admit(const codegen::Operation& operation, const codegen::Plan& plan,
                                std::shared_ptr<Kernel> kernel);
  Ready complete(std::shared_ptr<Kernel> kernel, codegen::Plan& plan) const;

  /// Takes the lock, and empties the tables if the context has been reset.
  std::unique_lock<std::mutex> lock_in(ContextEpoch epoch);

  std::shared_ptr<EngineCore> engine_;
  Backend& backend_;
  HitCounters tally_;
  CheckLog checks_;

  std::mutex mutex_;
  ContextEpoch epoch_ = kNoEpoch;
  KernelTable<Kernel> kernels_;
  KernelTable<SourceModule> modules_;
  LaunchCache launch_cache_;
};

}  // namespace kgen::runtime
