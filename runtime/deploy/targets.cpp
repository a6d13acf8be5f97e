#include "runtime/deploy/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::runtime {

std::optional<NvrtcInfo> nvrtc_if_any(const Settings& settings) {
  try {
    return describe_nvrtc(settings.nvrtc);
  } catch (const Unavailable&) {
    return std::nullopt;
  }
}

std::vector<Target> parse_targets(const std::vector<std::string>& lists, const Settings& settings) {
  std::set<Target> targets;
  for (std::string list : lists) {
    std::replace_if(
        list.begin(), list.end(), [](char c) { return c == ';' || c == ' '; }, ',');
    for (const std::string_view name : split(list, ',')) {
      if (!name.empty()) targets.insert(Target::parse(name));
    }
  }
  for (const Target target : targets) {
    const std::optional<NvrtcInfo> nvrtc = target.is_host() ? std::nullopt : nvrtc_if_any(settings);
    if (nvrtc && std::count(nvrtc->targets.begin(), nvrtc->targets.end(), target) == 0) {
      fail("NVRTC {} does not know {}; it has {}", nvrtc->version, target.name(),
           fmt::join(names_of(nvrtc->targets), ", "));
    }
  }
  return {targets.begin(), targets.end()};
}

std::vector<std::string> names_of(const std::vector<Target>& targets) {
  std::vector<std::string> names;
  for (const Target target : targets) names.push_back(target.name());
  return names;
}

}  // namespace kgen::runtime
