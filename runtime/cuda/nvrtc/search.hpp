#pragma once

#include <string>

namespace kgen::runtime {

/// The major versions that are searched for.
inline constexpr int kOldestNvrtc = 12;
inline constexpr int kNewestNvrtc = 13;

/// What is known of an NVRTC library without loading it.
struct NvrtcFile {
  std::string path;      ///< Empty if there is none.
  std::string identity;  ///< The same for every copy of one build.
  std::string problem;   ///< Why there is none, and the cure.
};

/// Takes the library at `path`, or if that is empty searches toolkits and NVIDIA's wheels.
NvrtcFile find_nvrtc(const std::string& path, int newest_major = kNewestNvrtc);

}  // namespace kgen::runtime
