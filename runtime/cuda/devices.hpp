#pragma once

#include <string>

#include "kgen/context.hpp"

namespace kgen::runtime {

struct DriverReport {
  std::string path;
  std::string version;  ///< The newest CUDA that it supports, such as "13.0".
  std::string problem;  ///< Why there is no usable driver, with the cure. Empty if there is one.
};

DriverReport describe_driver();

/// Throws Unavailable if there is no such GPU.
DeviceProperties gpu_properties(int ordinal);

}  // namespace kgen::runtime
