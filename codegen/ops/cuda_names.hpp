// The headers and functions of CUDA C++ that an expression does not treat as CUDA does.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace kgen::codegen {

/// The text with a blank for each `#include` of a header whose names an expression has anyway, such
/// as <cmath>. Everything else keeps its line and column.
std::string without_known_includes(std::string_view text);

/// The barriers and warp-synchronous intrinsics. An expression may not call them, since the threads
/// of a warp or block run it a different number of times.
std::span<const std::string_view> synchronizing_functions() noexcept;

/// A macro puts this before each of those names. The compiler then finds the function undeclared,
/// unless the preamble defines it, and the error is recognised by the prefix.
inline constexpr std::string_view kRefusedPrefix = "kgen_refused";

/// Whether NVRTC declares this name and the host device does not.
bool is_gpu_only(std::string_view name) noexcept;

}  // namespace kgen::codegen
