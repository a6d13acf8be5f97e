#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kgen/engine.hpp"

namespace kgen::runtime {

/// EngineOptions with the environment and the defaults filled in. An empty string means none.
struct Settings {
  std::string cache_dir;          ///< Absolute.
  std::string cache_dir_problem;  ///< Why there is no directory, unless it was switched off.
  std::uint64_t cache_max_size = std::uint64_t{1} << 30;
  std::uint64_t cache_max_entries = 100'000;
  std::uint64_t lru_entries = 4096;  ///< At least 1.
  std::vector<std::string> bundles;
  CompilePolicy compile = CompilePolicy::Allow;
  FallbackPolicy fallback = FallbackPolicy::Allow;
  std::string record;
  std::string remote;
  std::string remote_secret;
  std::string nvrtc;
  LogLevel log_level = LogLevel::Warn;
  bool dependent_launch = true;

  /// Throws InvalidArgument, naming the setting.
  static Settings resolve(const EngineOptions& options);
};

/// Reads a size such as "1GiB", "500M", "2 GB" or "4096". `setting` names it in an error.
std::uint64_t parse_size(std::string_view text, std::string_view setting);

}  // namespace kgen::runtime
