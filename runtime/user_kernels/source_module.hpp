#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/engine/engine_core.hpp"
#include "runtime/launch/kernel_table.hpp"
#include "runtime/stream/call_scope.hpp"
#include "runtime/user_kernels/ptx_entries.hpp"
#include "support/lifecycle.hpp"

namespace kgen::runtime {

/// A user's CUDA source, loaded in one context. Only `slot` ever changes.
class SourceModule {
 public:
  struct Function {
    std::string name;
    PtxEntry entry;
    Code::Function loaded;
  };

  SourceModule(const CallScope& scope, std::string_view source, bool fast_math, const Image& image);

  const std::string& source() const noexcept { return source_; }
  bool fast_math() const noexcept { return fast_math_; }
  const std::vector<Function>& functions() const noexcept { return functions_; }

  /// Whether it was loaded by that context in its current epoch, and so can be launched there.
  bool serves(const CallScope& scope) const noexcept;

  /// By its name or its symbol. Null if there is none.
  const Function* find(std::string_view name) const noexcept;

  /// Throws InvalidArgument, listing the functions, if there is none.
  const Function& get(std::string_view name) const;

  void launch(const CallScope& scope, const Function& function, const Grid& grid,
              List<Argument> arguments) const;

  TableSlot slot;

 private:
  std::shared_ptr<Backend> backend_;
  ContextEpoch epoch_;
  std::string source_;
  bool fast_math_;
  std::shared_ptr<Code> code_;
  std::vector<Function> functions_;
};

/// The modules that one context has loaded. Thread-safe.
class ModuleCache {
 public:
  explicit ModuleCache(EngineCore& engine)
      : engine_(engine), hits_(engine.counters()), modules_(engine.settings().lru_entries) {}

  std::shared_ptr<SourceModule> load(const CallScope& scope, std::string_view source,
                                     bool fast_math);

 private:
  EngineCore& engine_;
  HitCounters hits_;
  Mutex mutex_;
  KernelTable<SourceModule> modules_;
};

}  // namespace kgen::runtime
