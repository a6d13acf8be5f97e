#include "codegen/ops/cuda_names.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {
namespace {

// clang-format off
constexpr auto kKnownHeaders = std::to_array<std::string_view>({
    "float.h", "limits.h", "math.h", "stddef.h", "stdint.h", "stdio.h",
    "cfloat", "climits", "cmath", "cstddef", "cstdint", "cstdio", "complex", "limits",
    "cuda/std/cfloat", "cuda/std/climits", "cuda/std/cmath", "cuda/std/cstddef", "cuda/std/cstdint",
    "cuda/std/complex", "cuda/std/limits", "cuda_runtime.h", "math_constants.h", "vector_types.h",
    "cuComplex.h", "cupy/complex.cuh", "pycuda-complex.hpp", "thrust/complex.h"});

constexpr auto kSynchronizing = std::to_array<std::string_view>({
    "__syncthreads", "__syncthreads_and", "__syncthreads_count", "__syncthreads_or",
    "syncthreads_and", "syncthreads_count", "syncthreads_or", "__barrier_sync",
    "__barrier_sync_count", "__cluster_barrier_arrive", "__cluster_barrier_arrive_relaxed",
    "__cluster_barrier_wait", "__syncwarp", "__all_sync", "__any_sync", "__ballot_sync",
    "__uni_sync", "__match_all_sync", "__match_any_sync", "__shfl_sync", "__shfl_down_sync",
    "__shfl_up_sync", "__shfl_xor_sync", "__reduce_add_sync", "__reduce_and_sync",
    "__reduce_max_sync", "__reduce_min_sync", "__reduce_or_sync", "__reduce_xor_sync",
    "__all", "__any", "__ballot", "__shfl", "__shfl_down", "__shfl_up", "__shfl_xor"});

// A final `*` stands for any ending.
constexpr auto kGpuOnly = std::to_array<std::string_view>({
    "atomicAdd*", "atomicAnd*", "atomicCAS*", "atomicDec*", "atomicExch*", "atomicInc*",
    "atomicMax*", "atomicMin*", "atomicOr*", "atomicSub*", "atomicXor*", "__nv_atomic_*",
    "__ldc*", "__ldlu", "__stc*", "__stw*", "__threadfence*", "__cvta_*", "__isGlobal", "__isShared",
    "__isConstant", "__isGridConstant", "__isLocal", "__isCtaShared", "__isClusterShared",
    "__cluster*", "__activemask", "warpSize", "dim3", "clock", "clock64", "__nanosleep", "__trap",
    "__brkpt", "__prof_trigger", "assert", "malloc", "free", "memset", "tex1D*", "tex2D*", "tex3D*",
    "surf1D*", "surf2D*", "surf3D*", "cudaTextureObject_t", "cudaSurfaceObject_t",
    "__viadd*", "__vibm*", "__vimax*", "__vimin*", "__fadd2_*", "__fmul2_*", "__ffma2_*",
    "__finite*", "__isinf*", "__isnan*", "__signbit*", "make_double4_*"});
// clang-format on

// The length of `<name>` or `"name"` at the start of the text if it is a known header, or else 0.
std::size_t known_header_length(std::string_view text) noexcept {
  if (!text.starts_with('<') && !text.starts_with('"')) return 0;
  const std::string_view rest = text.substr(1);
  for (const std::string_view header : kKnownHeaders) {
    if (rest.starts_with(header) &&
        rest.substr(header.size()).starts_with(text[0] == '<' ? '>' : '"')) {
      return header.size() + 2;
    }
  }
  return 0;
}

}  // namespace

std::string without_known_includes(std::string_view text) {
  std::string result(text);
  const std::vector<Token> tokens = tokenize(text);
  const auto offset = [&](std::size_t i) {
    return static_cast<std::size_t>(tokens[i].text.data() - text.data());
  };
  const auto blank = [&](std::size_t i, std::size_t length) {
    result.replace(offset(i), length, length, ' ');
  };
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (!tokens[i].in_directive || tokens[i - 2].text != "#" || tokens[i - 1].text != "include")
      continue;
    // The `#` stays: alone on a line, it is a directive that does nothing.
    if (const std::size_t length = known_header_length(text.substr(offset(i)))) {
      blank(i - 1, tokens[i - 1].text.size());
      blank(i, length);
    }
  }
  return result;
}

std::span<const std::string_view> synchronizing_functions() noexcept {
  return kSynchronizing;
}

bool is_gpu_only(std::string_view name) noexcept {
  return std::any_of(kGpuOnly.begin(), kGpuOnly.end(), [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

}  // namespace kgen::codegen
