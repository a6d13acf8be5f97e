#pragma once

#include <string>
#include <string_view>

namespace kgen::cli {

inline constexpr std::string_view kNvdisasmCure =
    "install the CUDA toolkit, or NVIDIA's wheel nvidia-cuda-nvdisasm";

/// Looks on the PATH, in the toolkit, and beside NVRTC, given the setting of that name. Empty if it
/// is not found.
std::string find_nvdisasm(const std::string& nvrtc);

/// Throws Unavailable.
std::string disassemble(std::string_view cubin, const std::string& nvrtc);

}  // namespace kgen::cli
