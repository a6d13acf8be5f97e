#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "cache/lru.hpp"
#include "runtime/engine/engine_core.hpp"
#include "runtime/engine/thrash_watch.hpp"
#include "runtime/engine/tiers.hpp"

namespace kgen::runtime {

/// Decides where each kernel comes from, and counts it. Its public functions are EngineCore's.
class KernelStore {
 public:
  KernelStore(const Settings& settings, const Log& log, CounterSet& counters,
              std::unique_ptr<Compiler> device_compiler);

  KernelLookup for_launch(const KernelRequest& request, Target target);
  KernelLookup build(const KernelRequest& request, Target target);
  bool is_cached(const codegen::Program& program, Target target);
  cache::Key key_for(const codegen::Program& program, Target target);

 private:
  using Keys = Tiers::Keys;

  Compiler& compiler_for(Target target);
  KernelLookup find_or_compile(const KernelRequest& request, Target target);

  /// The keys of the binaries that a device can run, its own first.
  std::vector<cache::Key> runnable_keys(const codegen::Program& program, Target target);

  /// Tries memory, and else keeps there what `find` gives.
  template <class Find>
  std::optional<KernelLookup> remembered(const cache::Key& key, const Find& find);

  /// Tries the other tiers. With a request, it compiles what they lack.
  std::optional<KernelLookup> fetch(Keys keys, Target target, std::string_view producer,
                                    const KernelRequest* to_compile, bool share = false);
  std::optional<KernelLookup> take(const std::optional<cache::Entry>& entry, Origin origin);
  KernelLookup compile(const KernelRequest& request, const cache::Key& key, Target target);

  /// What a launch can make do with when its own kernel cannot be compiled.
  std::optional<KernelLookup> stand_in(const KernelRequest& request, Target target,
                                       std::string_view producer);
  std::optional<KernelLookup> older_ptx(const codegen::Program& program, Target target);

  const Settings& settings_;
  const Log& log_;
  CounterSet& counters_;
  Tiers tiers_;
  cache::LruCache<Image> memory_;
  ThrashWatch thrash_;
  std::unique_ptr<Compiler> device_compiler_;
  std::unique_ptr<Compiler> host_compiler_;
  std::atomic<bool> warned_about_fallback_{false};
  std::atomic<bool> warned_about_ptx_{false};
};

}  // namespace kgen::runtime
