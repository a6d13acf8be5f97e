#pragma once

#include "cache/lru.hpp"
#include "runtime/engine/request.hpp"
#include "runtime/engine/store/refusals.hpp"
#include "runtime/engine/store/thrash_watch.hpp"
#include "runtime/engine/store/tiers.hpp"

namespace kgen::runtime {

/// Finds compiled kernels in memory, bundles, the disk and the remote, or compiles them, and counts
/// where each came from. Thread-safe. No lock is held while it compiles or does I/O.
class KernelStore : public std::enable_shared_from_this<KernelStore> {
 public:
  /// `device_compiler` takes the place of NVRTC.
  KernelStore(EngineOptions options, std::unique_ptr<Compiler> device_compiler);

  /// Code that the target can run, compiled if that is allowed. Throws CompileError, or Unavailable
  /// if the compiler does not work.
  std::optional<KernelLookup> find_or_compile(const KernelRequest& request, Target target);

  /// The same, but it never compiles. `producer` is a compiler's identity, or cache::kAnyProducer.
  std::optional<KernelLookup> find(const codegen::Program& program, Target target,
                                   std::string_view producer);

  /// Code that a bundle has for `built_for` itself, and that the driver has not refused on
  /// `target`.
  std::optional<KernelLookup> find_in_bundles(const codegen::Program& program, Target built_for,
                                              Target target);

  /// Whether a bundle has a cubin of the program that the target can run.
  bool is_bundled(const codegen::Program& program, Target target);

  /// Code built for this very target, whatever the policy, and stored in every tier.
  KernelLookup build(const KernelRequest& request, Target target);

  /// The same for reading. What it compiles is stored only where a launch would have compiled it
  /// silently, so that looking at a call does not change what becomes of it.
  KernelLookup inspect(const KernelRequest& request, Target target);

  /// Makes what was found for the program a miss on this target from now on.
  void note_refusal(const codegen::Program& program, Target target, const KernelLookup& lookup,
                    const std::string& message);
  const Refusals& refusals() const noexcept { return refusals_; }

  /// Whether a launch would find the program without compiling. The remote is not asked.
  bool is_cached(const codegen::Program& program, Target target);

  /// Has `find_or_compile` work through the runner. A shared_ptr must own the store.
  void set_compile_runner(CompileRunner runner) { runner_ = std::move(runner); }

  cache::Key key_of(const codegen::Program& program, Target target);

  Compiler& compiler_for(Target target) {
    return target.is_host() ? *host_compiler_ : device_compiler_->best_for(target);
  }
  const Settings& settings() const noexcept { return settings_; }
  const Log& log() const noexcept { return log_; }
  CounterSet& counters() noexcept { return counters_; }
  Tiers& tiers() noexcept { return tiers_; }

 private:
  using Keys = Tiers::Keys;

  /// The keys of the binaries that a device can run, its own first.
  std::vector<cache::Key> runnable_keys(const codegen::Program& program, Target target);

  std::optional<KernelLookup> find_or_compile_here(const KernelRequest& request, Target target);

  /// Tries memory, and else keeps there what `find` gives.
  template <class Find>
  std::optional<KernelLookup> through_memory(const cache::Key& key, const Find& find);

  /// Tries the other tiers. With a request, it compiles what they lack.
  std::optional<KernelLookup> fetch(Keys keys, Target target, std::string_view producer,
                                    const KernelRequest* to_compile, bool share = false);
  std::optional<KernelLookup> decode(const std::optional<cache::Entry>& entry, Origin origin);
  std::shared_ptr<const Image> compile(const codegen::Program& program, const cache::Key& key,
                                       Target target);
  cache::Lookup find_in_bundles(Keys keys, Target target);

  Settings settings_;
  Log log_;
  CounterSet counters_;
  Tiers tiers_;
  cache::LruCache<Image> memory_;
  ThrashWatch thrash_;
  Refusals refusals_;
  std::unique_ptr<Compiler> device_compiler_;
  std::unique_ptr<Compiler> host_compiler_;
  CompileRunner runner_;
};

}  // namespace kgen::runtime
