// The architectures that code is compiled for ahead of time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/cuda/nvrtc/nvrtc.hpp"
#include "runtime/engine/settings.hpp"

namespace kgen::runtime {

/// With no NVRTC the caches may still have everything. If not, the first compile reports it.
std::optional<NvrtcInfo> nvrtc_if_any(const Settings& settings);

/// The distinct targets in lists such as "sm_80,sm_90", in order, which puts the host first. Throws
/// InvalidArgument for one that NVRTC does not know: a mistyped architecture would otherwise get an
/// older one's code, under a key that no GPU asks for.
std::vector<Target> parse_targets(const std::vector<std::string>& lists, const Settings& settings);

std::vector<std::string> names_of(const std::vector<Target>& targets);

}  // namespace kgen::runtime
