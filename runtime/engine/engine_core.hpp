// The engine as contexts and the command line see it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/emit/program.hpp"
#include "codegen/plan/plan.hpp"
#include "kgen/engine.hpp"
#include "runtime/device/compiler.hpp"
#include "runtime/device/target.hpp"
#include "runtime/engine/counters.hpp"
#include "runtime/engine/log.hpp"
#include "runtime/engine/settings.hpp"

namespace kgen::runtime {

class Preloader;
class Recorder;
class KernelStore;

enum class Origin : std::uint8_t { Memory, Bundle, Disk, Remote, Compiled };

/// "memory", "bundle", "disk", "remote" or "compiled".
std::string_view name_of(Origin origin);

/// The engine's answer to a request for a kernel.
struct KernelLookup {
  std::shared_ptr<const Image> image;
  Origin origin;
  /// Compiling is denied or impossible, so this is the general kernel. Each launch must be planned
  /// with Specialisation::General, and counted as a fallback.
  bool general = false;
};

/// A program that a call needs.
struct KernelRequest {
  codegen::Program program;
  /// The call's manifest line, for records, entries and messages. Only a miss asks for it.
  std::function<std::string()> line;
  /// The general kernel that can stand in for the program. May be empty.
  std::function<codegen::Program()> general{};
};

/// Thread-safe. No lock is held while it compiles or does I/O.
class EngineCore {
 public:
  /// `device_compiler` takes the place of NVRTC.
  explicit EngineCore(EngineOptions options, std::unique_ptr<Compiler> device_compiler = nullptr);
  EngineCore(const EngineCore&) = delete;
  EngineCore& operator=(const EngineCore&) = delete;
  ~EngineCore();

  static const std::shared_ptr<EngineCore>& of(const Engine& engine) noexcept {
    return engine.core_;
  }

  /// The whole miss path of a launch: memory, bundles, disk, remote, then the compiler or the
  /// general kernel, with recording and counting. Throws CompileError or Unavailable.
  KernelLookup kernel_for(const codegen::Operation& operation, codegen::Operands operands,
                          const codegen::Plan& plan, Target target);

  /// The same for a caller's own CUDA source.
  KernelLookup kernel_for_source(std::string_view source, bool fast_math, Target target);

  /// The same for any program.
  KernelLookup kernel_for(const KernelRequest& request, Target target);

  /// Code built for this very target, for reading or shipping: it is never general or recorded.
  KernelLookup build(const KernelRequest& request, Target target);

  /// The program's key as `kgen cache` shows it.
  std::string key_of(const codegen::Program& program, Target target);

  /// The text that the key is the digest of.
  std::string descriptor_of(const codegen::Program& program, Target target);

  /// Whether a launch would find the program without compiling. The remote is not asked.
  bool is_cached(const codegen::Program& program, Target target);

  /// As Engine::preload. Returns a manifest line for each call that needed a kernel which no
  /// earlier call did, so that a context can load them all.
  std::vector<std::string> preload(const std::string& path, Target target);

  std::future<void> compile_ahead(std::vector<std::string> calls, Target target);

  const Settings& settings() const noexcept { return settings_; }
  const Log& log() const noexcept { return log_; }
  CounterSet& counters() noexcept { return counters_; }

 private:
  Settings settings_;
  Log log_;
  CounterSet counters_;
  std::unique_ptr<Recorder> recorder_;  // Null unless calls are recorded.
  std::unique_ptr<KernelStore> store_;
  std::unique_ptr<Preloader> preloader_;  // Last, since its threads use the rest.
};

}  // namespace kgen::runtime
