#pragma once

#include "codegen/emit/prelude.hpp"
#include "kgen/error.hpp"
#include "runtime/device/backend.hpp"
#include "runtime/engine/preloader.hpp"
#include "runtime/engine/recorder.hpp"

namespace kgen::runtime {

/// What an Engine holds: the kernel store, and the parts that work on it. Thread-safe.
class EngineCore : public KernelStore {
 public:
  explicit EngineCore(EngineOptions options, std::unique_ptr<Compiler> device_compiler = nullptr)
      : KernelStore(std::move(options), std::move(device_compiler)) {
    codegen::index_prelude();
  }

  static const std::shared_ptr<EngineCore>& of(const Engine& engine) noexcept {
    return engine.core_;
  }

  /// The whole miss path of a launch, with recording. Throws CompileError or Unavailable.
  KernelLookup kernel_for(const KernelRequest& request, Target target) {
    // A call that was refused belongs in the record, but one that cannot compile would fail `warm`.
    try {
      KernelLookup lookup = fallback_.best_kernel(request, target);
      recorder_.record(request);
      return lookup;
    } catch (const Unavailable&) {
      recorder_.record(request);
      throw;
    }
  }

  /// Returns what `load` makes of the result of `kernel_for`. Code that the driver refuses counts
  /// as a miss, and the search goes on.
  template <class Load>
  auto load_kernel(const KernelRequest& request, Target target, const Load& load) {
    // Each attempt rules out one image. The limit guards against a tier that keeps changing.
    constexpr int kMostAttempts = 32;
    for (int attempt = 1;; ++attempt) {
      const KernelLookup lookup = kernel_for(request, target);
      try {
        return load(lookup);
      } catch (const ImageRefused& refusal) {
        if (attempt == kMostAttempts) throw;
        note_refusal(request.program, target, lookup, refusal.what());
      }
    }
  }

  Fallback& fallback() noexcept { return fallback_; }
  Preloader& preloader() noexcept { return preloader_; }

 private:
  Recorder recorder_{settings().record, log()};
  Fallback fallback_{*this};
  Preloader preloader_{*this, fallback_};  // Last, since its threads use the rest.
};

}  // namespace kgen::runtime
