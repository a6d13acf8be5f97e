#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kgen/export.h"

namespace kgen {

class Bundle;

namespace runtime {
class EngineCore;
}

enum class LogLevel : std::uint8_t { Off, Warn, Info, Debug };

/// What happens to a call whose kernel is in no cache or bundle.
enum class CompilePolicy : std::uint8_t {
  Allow,  ///< It is compiled.
  Warn,   ///< It is compiled, and logged with its manifest line.
  Deny,   ///< It runs a bundle's general kernel if there is one, and else throws Unavailable.
};

/// What happens to a call whose own kernel is in no cache or bundle, and cannot be compiled.
enum class FallbackPolicy : std::uint8_t {
  Allow,  ///< It runs a bundle's general kernel, or PTX for an older GPU, if there is one.
  Deny,   ///< It throws Unavailable, with its manifest line.
};

/// A field left unset takes the environment variable named beside it, else the default.
struct EngineOptions {
  /// KGEN_CACHE_DIR; $XDG_CACHE_HOME/kgen, else ~/.cache/kgen. "off" disables the disk cache.
  std::optional<std::string> cache_dir{};
  /// KGEN_CACHE_MAX_SIZE; 1 GiB. In bytes.
  std::optional<std::uint64_t> cache_max_size{};
  /// KGEN_CACHE_MAX_ENTRIES; 100,000.
  std::optional<std::uint64_t> cache_max_entries{};
  /// KGEN_LRU_ENTRIES; 4,096. Kernels kept in memory, and loaded in each context.
  std::optional<std::uint64_t> lru_entries{};
  /// KGEN_BUNDLES. Read-only files, searched before the disk cache.
  std::optional<std::vector<std::string>> bundles{};
  /// KGEN_COMPILE; Allow.
  std::optional<CompilePolicy> compile{};
  /// KGEN_RECORD. A manifest that gains a line for each call that needs a new kernel.
  std::optional<std::string> record{};
  /// KGEN_REMOTE. A shared tier behind the disk: redis://[user:password@]host:port[/db].
  std::optional<std::string> remote{};
  /// KGEN_REMOTE_SECRET. Signs the remote's entries.
  std::optional<std::string> remote_secret{};
  /// KGEN_NVRTC; searched for. The path of the NVRTC library: if given, no other is tried.
  std::optional<std::string> nvrtc{};
  /// KGEN_LOG; Warn.
  std::optional<LogLevel> log_level{};

  /// Receives the log in place of stderr, from any thread, one message at a time. It must not call
  /// back into the engine or its contexts.
  std::function<void(LogLevel, std::string_view)> log{};
  /// Reads none of the variables above.
  bool ignore_environment = false;
};

/// Totals since the engine was made, over all of its contexts.
struct Counters {
  // Where kernels came from.
  std::uint64_t memory_hits = 0;
  std::uint64_t bundle_hits = 0;
  std::uint64_t disk_hits = 0;
  std::uint64_t remote_hits = 0;
  std::uint64_t compiled = 0;
  std::uint64_t compile_nanoseconds = 0;

  // Calls that did not get their specialised kernel.
  std::uint64_t fallbacks = 0;  ///< They ran a general kernel.
  std::uint64_t denied = 0;     ///< They failed, since compiling is denied.
  std::uint64_t compile_failures = 0;

  // Why the disk or a bundle did not have a kernel.
  std::uint64_t missed_absent = 0;
  std::uint64_t missed_other_compiler = 0;
  std::uint64_t missed_damaged = 0;
  std::uint64_t missed_unreadable = 0;

  // Why the remote did not.
  std::uint64_t remote_absent = 0;
  std::uint64_t remote_rejected = 0;  ///< Unsigned, or wrongly signed.
  std::uint64_t remote_failures = 0;  ///< Slow, dead or refusing.

  std::uint64_t store_failures = 0;
  std::uint64_t memory_evictions = 0;
  std::uint64_t disk_evictions = 0;

  /// Calls `visit` with each field's name and value, for metrics systems and bindings.
  KGEN_API void for_each(const std::function<void(const char*, std::uint64_t)>& visit) const;
};

/// Runs `work` on any thread, waits for it, and rethrows what it throws. Or it stops waiting and
/// throws something else: the work owns all that it uses, and may go on alone.
using CompileRunner = std::function<void(std::function<void()> work)>;

/// The settings, compilers and caches that contexts share. Thread-safe, and touches no GPU. Copies
/// share one engine, which lives until the last of them and of its contexts is gone.
class KGEN_API Engine {
 public:
  /// Throws InvalidArgument for a malformed setting. Trouble with a cache is only ever a warning.
  explicit Engine(EngineOptions options = {});

  /// The policy takes the place of KGEN_FALLBACK, whose default is Allow.
  Engine(EngineOptions options, FallbackPolicy fallback);

  Counters counters() const;

  /// Has each call whose kernel is not loaded yet find or compile it through `runner`, so that a
  /// binding can let its user interrupt the wait. An exception from the runner ends the call, with
  /// nothing written. Set it before the engine is used.
  void set_compile_runner(CompileRunner runner);

  /// Searches this bundle from now on, before the others. A context goes on using any fallback that
  /// it has loaded already; Context::preload_bundle drops those.
  void add_bundle(const Bundle& bundle) const;

  /// Brings into memory the kernels of a manifest or bundle for `arch`, such as "sm_90" or "host",
  /// compiling where that is needed and allowed. Throws the first error, after doing the rest. A
  /// bundle stays open, as if it were the first of `bundles`.
  void preload(const std::string& path, std::string_view arch) const;

  /// Does the same for manifest lines, on other threads. A call that needs one of the kernels
  /// meanwhile shares that compile. The future holds the first error, and may be dropped.
  std::future<void> compile_ahead(std::vector<std::string> calls, std::string_view arch) const;

 private:
  friend class runtime::EngineCore;
  std::shared_ptr<runtime::EngineCore> core_;
};

}  // namespace kgen
