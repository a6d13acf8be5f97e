#pragma once

#include <mutex>

#include "codegen/lower/lower.hpp"
#include "runtime/engine/engine_core.hpp"
#include "runtime/launch/check_log.hpp"
#include "runtime/launch/launch_cache.hpp"
#include "runtime/stream/call_scope.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// A context's loaded kernels, and the way from a call to its launches. Thread-safe. Its lock is
/// never held while code is compiled, loaded or launched.
class Launcher {
 public:
  /// What a step needs to be launched, apart from its arguments.
  struct Loaded {
    std::shared_ptr<Kernel> kernel;
    codegen::LaunchConfig config;
  };

  Launcher(const Engine& engine, Backend& backend);

  EngineCore& engine() const noexcept { return *engine_; }
  CheckLog& checks() noexcept { return checks_; }

  /// Checks and launches a call. It allocates only if a kernel or a temporary is needed.
  void run(const CallScope& scope, const codegen::Operation& operation, codegen::Operands operands);
  void run_many(const CallScope& scope, const codegen::Operation& operation,
                std::span<const codegen::Operands> sets);

  /// Finds or loads a step's kernel, and completes its plan. If only the general kernel is to be
  /// had, the step gets the general plan; a group, which that cannot serve, gets a null kernel.
  Loaded load(const CallScope& scope, codegen::Step& step);

  /// Loads those general kernels that the step's call could fall back on and that a bundle has.
  void load_bundled_generals(const CallScope& scope, const codegen::Step& step);

  /// Makes the calls that have fallen back look for their own kernels again.
  void forget_fallbacks();

  /// Launches a kernel once for each of its phases.
  void launch(const CallScope& scope, const Kernel& kernel, const codegen::LaunchConfig& config,
              std::span<std::uint64_t> arguments) {
    if (kernel.general) hits_.count_fallback();
    if (config.phases != 1) [[unlikely]]
      return launch_phases(scope, kernel, config, arguments);
    launch_grid(scope, kernel, config.blocks, config.threads, arguments);
  }

 private:
  void launch_phases(const CallScope& scope, const Kernel& kernel,
                     const codegen::LaunchConfig& config, std::span<std::uint64_t> arguments);
  void launch_grid(const CallScope& scope, const Kernel& kernel, std::uint64_t blocks,
                   unsigned threads, std::span<std::uint64_t> arguments) {
    void* parameter = arguments.data();
    backend_.launch(scope.queue(), kernel.code,
                    {kernel.function.handle, Grid{{static_cast<unsigned>(blocks)}, {threads}},
                     &parameter, arguments.size_bytes(), kernel.dependent_launch});
  }

  bool launch_cached(const CallScope& scope, const codegen::Operation& operation,
                     codegen::Operands operands, const Signature& signature);

  /// Loads all kernels before any runs, so that a failure leaves nothing half written. False, with
  /// nothing launched, if a group has no kernel.
  bool run_schedule(const CallScope& scope, const codegen::Operation& operation,
                    codegen::Schedule&& schedule);

  std::shared_ptr<Kernel> find(ContextEpoch epoch, const codegen::Operation& operation,
                               const codegen::Plan& plan);
  std::shared_ptr<Kernel> load_missing(const CallScope& scope, const codegen::Step& step);
  std::shared_ptr<Kernel> load_image(const CallScope& scope, const codegen::Operation& operation,
                                     const codegen::Plan& plan, const Image& image);
  std::shared_ptr<Kernel> insert(const codegen::Operation& operation, const codegen::Plan& plan,
                                 Kernel kernel);

  /// Takes the lock, and empties the tables if the context has been reset.
  std::unique_lock<Mutex> lock_for(ContextEpoch epoch);

  std::shared_ptr<EngineCore> engine_;
  Backend& backend_;
  HitCounters hits_;
  CheckLog checks_;

  Mutex mutex_;
  ContextEpoch epoch_ = kNoEpoch;
  KernelTable<Kernel> kernels_;
  LaunchCache launch_cache_;
};

}  // namespace kgen::runtime
