#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device/compiler.hpp"

namespace kgen::runtime {

/// NVRTC, which is opened by the first compile. `path` is the library's, or empty to search for it.
std::unique_ptr<Compiler> make_nvrtc_compiler(const std::string& path);

struct NvrtcInfo {
  std::string path;
  std::string version;          ///< Such as "13.0".
  std::vector<Target> targets;  ///< Oldest first.
};

/// Opens the NVRTC that `make_nvrtc_compiler` would use for the target. Throws Unavailable, with
/// the cure.
NvrtcInfo describe_nvrtc(const std::string& path, Target target = Target::sm(90));

}  // namespace kgen::runtime
