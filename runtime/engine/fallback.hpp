// What a launch runs when its own kernel is in no cache and cannot be compiled. In order: a general
// kernel, its own PTX for an older GPU, and the general kernel's PTX for an older GPU.
#pragma once

#include <atomic>
#include <set>

#include "runtime/engine/store/kernel_store.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// Thread-safe.
class Fallback {
 public:
  explicit Fallback(KernelStore& store) noexcept
      : store_(store), policy_(store.settings().fallback) {}

  /// Only before the engine is shared.
  void set_policy(FallbackPolicy policy) noexcept { policy_ = policy; }

  /// The request's own kernel if it can be had, else the best substitute. Throws CompileError, or
  /// Unavailable with the cure.
  KernelLookup best_kernel(const KernelRequest& request, Target target);

  /// A bundle's cubin of the program or, failing that, its PTX for an older GPU.
  std::optional<KernelLookup> bundled(const codegen::Program& program, Target target);

  /// Says that the request's call runs on a general kernel, once for each kernel that is missing.
  void warn_once(const KernelRequest& request);

 private:
  [[noreturn]] void refuse(const KernelRequest& request, Target target, std::string_view cause);
  KernelLookup own_or_substitute(const KernelRequest& request, Target target);
  std::optional<KernelLookup> substitute(const KernelRequest& request, Target target,
                                         std::string_view producer);
  std::optional<KernelLookup> older_ptx(const codegen::Program& program, Target target);

  KernelStore& store_;
  FallbackPolicy policy_;
  Mutex mutex_;
  std::set<Digest> warned_about_;
  std::atomic<bool> warned_about_general_{false};
  std::atomic<bool> warned_about_ptx_{false};
};

}  // namespace kgen::runtime
