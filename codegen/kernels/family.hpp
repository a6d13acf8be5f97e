// A kernel family is one way to go through a domain. Each has a module in this folder that plans
// it and defines its KernelFamily, and a template in templates/kernels/.
#pragma once

#include "codegen/emit/kernel_writer.hpp"
#include "codegen/plan/plan.hpp"

namespace kgen::codegen {

/// What the live device and the compiled kernel allow.
struct LaunchLimits {
  unsigned multiprocessors = 1;
  unsigned max_threads_per_block = 1024;  ///< The kernel's own limit.
  unsigned max_blocks = 0x7fffffff;
  bool has_clusters = true;  ///< The kernel was compiled for sm_90 or later, or for the host.
};

/// Grids and blocks have one dimension, and shared memory is static.
struct LaunchConfig {
  std::uint64_t blocks;
  unsigned threads;

  // A split reduction is launched once for each phase, with scratch memory.
  std::uint16_t phases = 1;
  std::uint16_t scratch_word = 0;  ///< Where in the arguments its address goes; the phase follows.
  std::uint64_t odd_phase_blocks = 0;
  std::uint64_t scratch_bytes = 0;

  std::uint64_t blocks_in(std::uint64_t phase) const noexcept {
    return phase % 2 == 0 ? blocks : odd_phase_blocks;
  }
};

/// What `kgen explain` says of a family's choices.
struct Rationale {
  std::string reason;  ///< Why this family.
  std::string cost{};  ///< What about them keeps the kernel from being faster, if anything.
};

inline constexpr const char* kPeelingCost =
    "the output's rows are misaligned, so their ends are written element by element";

struct KernelFamily {
  std::string_view name;
  void (*render)(const Plan& plan, KernelWriter& writer);
  LaunchConfig (*configure)(const Plan& plan, const LaunchLimits& limits);
  Rationale (*explain)(const Plan& plan);
};

/// A `configure` for families whose `work` counts blocks of a fixed size.
LaunchConfig fixed_blocks(const Plan& plan, const LaunchLimits& limits);

/// Throws InvalidArgument if the limits cannot hold the work.
LaunchConfig launch_config(const Plan& plan, const LaunchLimits& limits);

/// The kernel that a plan needs. Throws InvalidArgument if a built-in refuses the dtypes.
Program render(const Operation& operation, const Plan& plan, SourceForm form = SourceForm::Full);

/// Such as "aligned, 16 bytes an access".
std::string describe_access(const Variant& variant, std::size_t operand);

}  // namespace kgen::codegen
