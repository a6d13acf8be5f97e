#include "runtime/engine/settings.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>

#include "support/fail.hpp"
#include "support/os/environment.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

constexpr std::array<std::string_view, 3> kPolicyNames{"allow", "warn", "deny"};
constexpr std::array<std::string_view, 2> kFallbackNames{"allow", "deny"};
constexpr std::array<std::string_view, 4> kLevelNames{"off", "warn", "info", "debug"};
constexpr std::array<std::string_view, 6> kSwitchNames{"0", "1", "off", "on", "false", "true"};

std::uint64_t parse_count(std::string_view text, std::string_view setting) {
  std::uint64_t count = 0;
  const char* end = text.data() + text.size();
  if (const auto result = std::from_chars(text.data(), end, count);
      result.ec != std::errc() || result.ptr != end) {
    fail("{} is {}; it must be a whole number", setting, quoted_excerpt(text));
  }
  return count;
}

/// Returns the enumerator whose number is the position of `text` among the names.
template <class Enum, const auto& Names>
Enum parse_choice(std::string_view text, std::string_view setting) {
  const auto found = std::find(Names.begin(), Names.end(), lower_case(text));
  if (found == Names.end()) {
    std::string known;
    for (const std::string_view name : Names)
      known += (known.empty() ? "" : ", ") + std::string(name);
    fail("{} is {}; it must be one of {}", setting, quoted_excerpt(text), known);
  }
  return static_cast<Enum>(found - Names.begin());
}

bool parse_switch(std::string_view text, std::string_view setting) {
  return parse_choice<int, kSwitchNames>(text, setting) % 2 == 1;
}

/// The host may change its directory later, and a service file has no shell to expand "~".
std::string absolute_path(const std::string& path) {
  if (path.starts_with("~/") && !environment_text("HOME").empty())
    return environment_text("HOME") + path.substr(1);
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute.string();
}

void choose_cache_dir(const std::optional<std::string>& given, Settings& settings) {
  if (given) {
    if (given->empty()) settings.cache_dir_problem = "the path is empty";
    if (lower_case(*given) != "off") settings.cache_dir = absolute_path(*given);
    return;
  }
  const std::string xdg = environment_text("XDG_CACHE_HOME");
  const bool has_xdg = xdg.starts_with('/');
  const std::string base = has_xdg ? xdg : environment_text("HOME");
  if (base.empty()) {
    settings.cache_dir_problem = "neither XDG_CACHE_HOME nor HOME is set";
    return;
  }
  settings.cache_dir = absolute_path(base + (has_xdg ? "/kgen" : "/.cache/kgen"));
  // Under sudo, HOME can be another account's, which our files would then lock out.
  struct stat status {};
  if (stat(base.c_str(), &status) == 0 && status.st_uid != geteuid()) {
    settings.cache_dir += fmt::format("-{}", geteuid());
  }
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::string_view setting) {
  const std::string_view size = trimmed(text);
  const char* end = size.data() + size.size();
  double number = -1;
  const char* after = std::from_chars(size.data(), end, number, std::chars_format::fixed).ptr;

  std::string unit = lower_case(trimmed({after, end}));
  if (unit.ends_with('b')) unit.pop_back();
  const double base = unit.size() == 2 && unit[1] == 'i' ? 1024 : 1000;
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  for (std::size_t i = 0; i < power; ++i) number *= base;

  const bool known_unit = unit.empty() || (power > 0 && (unit.size() == 1 || base == 1024));
  if (!known_unit || !(number >= 0 && number <= 0x1p63)) {
    fail("{} is {}; write a size like 1GiB, 500M or 4096", setting, quoted_excerpt(text));
  }
  return static_cast<std::uint64_t>(number);
}

Settings Settings::resolve(const EngineOptions& options) {
  // An option wins over its variable, and an empty variable is as good as none.
  const auto take = [&](auto& setting, const auto& option, const char* name, const auto& parse) {
    if (option) {
      setting = *option;
    } else if (const std::string text = environment_text(name);
               !options.ignore_environment && !text.empty()) {
      setting = parse(text, name);
    }
  };
  const auto as_text = [](const std::string& text, const char* /*name*/) { return text; };
  const auto as_paths = [](const std::string& text, const char* /*name*/) {
    return split_path_list(text);
  };

  Settings settings;
  take(settings.cache_max_size, options.cache_max_size, "KGEN_CACHE_MAX_SIZE", parse_size);
  take(settings.cache_max_entries, options.cache_max_entries, "KGEN_CACHE_MAX_ENTRIES",
       parse_count);
  take(settings.lru_entries, options.lru_entries, "KGEN_LRU_ENTRIES", parse_count);
  take(settings.bundles, options.bundles, "KGEN_BUNDLES", as_paths);
  take(settings.compile, options.compile, "KGEN_COMPILE",
       parse_choice<CompilePolicy, kPolicyNames>);
  take(settings.fallback, std::optional<FallbackPolicy>(), "KGEN_FALLBACK",
       parse_choice<FallbackPolicy, kFallbackNames>);
  take(settings.record, options.record, "KGEN_RECORD", as_text);
  take(settings.remote, options.remote, "KGEN_REMOTE", as_text);
  take(settings.remote_secret, options.remote_secret, "KGEN_REMOTE_SECRET", as_text);
  take(settings.nvrtc, options.nvrtc, "KGEN_NVRTC", as_text);
  take(settings.log_level, options.log_level, "KGEN_LOG", parse_choice<LogLevel, kLevelNames>);
  take(settings.dependent_launch, std::optional<bool>(), "KGEN_DEPENDENT_LAUNCH", parse_switch);

  if (settings.lru_entries == 0) fail("KGEN_LRU_ENTRIES is 0; it must be at least 1");
  if (settings.cache_max_size == 0 || settings.cache_max_entries == 0) {
    fail("{} is 0; to do without a disk cache, set KGEN_CACHE_DIR=off",
         settings.cache_max_size == 0 ? "KGEN_CACHE_MAX_SIZE" : "KGEN_CACHE_MAX_ENTRIES");
  }

  std::optional<std::string> cache_dir = options.cache_dir;
  if (const char* value = secure_getenv("KGEN_CACHE_DIR");
      !cache_dir && !options.ignore_environment && value != nullptr) {
    cache_dir = value;
  }
  choose_cache_dir(cache_dir, settings);
  for (std::string& bundle : settings.bundles) bundle = absolute_path(bundle);
  settings.record = absolute_path(settings.record);
  settings.nvrtc = absolute_path(settings.nvrtc);
  return settings;
}

}  // namespace kgen::runtime
