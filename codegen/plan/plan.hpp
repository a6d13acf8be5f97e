// Planning: from one launch's operands to a kernel variant and its arguments. Nothing here
// allocates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "codegen/ops/operation.hpp"
#include "codegen/plan/variant.hpp"
#include "codegen/types/operands.hpp"
#include "support/fixed_vector.hpp"

namespace kgen::codegen {

/// A plan depends on pointers only through their remainders by this.
inline constexpr std::size_t kPlanAlignment = 32;

/// The kernel's one parameter, as 8-byte words: the operands (a pointer or a scalar's bits each), a
/// CheckReport if the operation can fail, then the geometry (extents, strides and dividers).
using Arguments =
    FixedVector<std::uint64_t, 2 * kMaxOperands + (kMaxOperands + 8) * (kMaxRank + 4)>;

/// A failing `kgen_check` stores `ticket` at `flag`, which the device must be able to write.
struct CheckReport {
  std::uint32_t* flag;
  std::uint32_t ticket;
};

inline constexpr std::size_t kCheckReportWords = 2;

struct Plan {
  Variant variant;
  Arguments arguments;
  std::size_t geometry_start;  ///< Where in `arguments` the geometry begins.
  std::uint64_t work;          ///< Threads needed; for Tiled and Multi, blocks.

  std::span<const std::uint64_t> geometry() const noexcept {
    return {arguments.begin() + geometry_start, arguments.end()};
  }
};

enum class Specialisation : std::uint8_t {
  Best,     ///< The fastest kernel for this class of layouts.
  General,  ///< One slow kernel for each operation and dtypes, which serves every layout.
};

/// Plans a launch that `lower` gave. Its pointers and scalars are already in the arguments.
Plan make_plan(const Operation& operation, Operands operands,
               Specialisation specialisation = Specialisation::Best);

/// Words that an input or output takes in the arguments, where they lie in order from word 0.
constexpr std::size_t argument_words(const OperandVariant& operand) noexcept {
  return operand.access == Access::Scalar && operand.dtype == Dtype::C128 ? 2 : 1;
}

/// Writes other pointers and scalars into a plan's arguments, or a copy of them.
void set_operands(std::uint64_t* arguments, Operands operands) noexcept;

/// Must be called before each launch of an operation that can fail.
void set_check_report(std::uint64_t* arguments, std::size_t geometry_start,
                      CheckReport report) noexcept;

/// What the live device and the compiled kernel allow.
struct LaunchLimits {
  unsigned multiprocessors = 1;
  unsigned max_threads_per_block = 1024;  ///< The kernel's own limit.
  unsigned max_blocks = 0x7fffffff;
};

/// Grids and blocks have one dimension, and shared memory is static.
struct LaunchConfig {
  unsigned blocks;
  unsigned threads;
};

/// The largest block that the kernel is compiled for.
unsigned most_threads(const Variant& variant) noexcept;

/// Throws InvalidArgument if the limits cannot hold the work.
LaunchConfig launch_config(const Plan& plan, const LaunchLimits& limits);

}  // namespace kgen::codegen
