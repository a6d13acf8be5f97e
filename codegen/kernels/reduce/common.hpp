// What the families for reductions share.
#pragma once

#include "codegen/kernels/family.hpp"
#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {

/// A family's choices; see templates/kernels/reduce/.
struct ReductionChoices {
  std::uint64_t reduced_outputs = 0;  ///< A bit for each operand with one element a row.
  std::uint64_t loaded_each_pass = 0;
  std::uint64_t unpacked_each_pass = 0;
  std::uint64_t scratch_per_state = 0;  ///< Bytes of scratch memory for each row and chunk.
  std::uint8_t first_rank = 0;  ///< The axes of the kind, reduced or kept, that vectors lie along.
  std::uint8_t lanes = 0;
  std::uint8_t cluster = 1;
  std::uint8_t min_blocks = 1;
  std::uint8_t phases = 0;  ///< If it may run as a split reduction; else 0.
  bool is_split = false;    ///< It does so on every target.
  bool is_partial = false;
  bool stores_all = false;
};

/// A reduction on its way to a plan.
struct Reduction {
  Reduction(const Call& reducing, Layout& laid_out);

  /// Whether an operand changes both along a row and between rows, and so is not in the cache.
  bool is_streamed(std::size_t operand) const noexcept;

  /// The bytes of registers that a position takes, in the streamed inputs that move along `axis`.
  int held_bytes(std::size_t axis) const noexcept;

  /// Starts the plan, and adds the geometry that both families have. Each row has `chunks` if it is
  /// split, and `first_rank` is set.
  void begin(Plan& plan, std::int64_t chunks, unsigned threads);

  const Call& call;
  Layout& layout;
  std::int64_t length;  ///< Of a row.
  std::int64_t rows;
  bool is_large;
  ReductionChoices choices;
};

constexpr std::int64_t divide_up(std::int64_t n, std::int64_t by) noexcept {
  return (n + by - 1) / by;
}

constexpr std::int64_t ceil_power_of_two(std::int64_t n) noexcept {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}

/// The outputs that have one element for each row, and whether the last pass needs every element.
ReductionChoices output_choices(const Call& call) noexcept;

/// Adds the fields with which `reduce_items` spreads `items` for each of `rows` over a block's
/// `threads`, at least `least` to a thread.
void add_item_split(Arguments& arguments, std::int64_t items, std::int64_t least, unsigned threads);

/// The blocks that such a split needs.
std::uint64_t blocks_for_items(const Arguments& arguments, unsigned threads) noexcept;

/// The launch of a split reduction, whose even phases take `blocks`.
LaunchConfig configure_split(const Plan& plan, std::uint64_t blocks, unsigned threads) noexcept;

/// Includes what every reduction needs, and wraps the objects of reduced outputs and shared inputs.
void begin_reduction(KernelWriter& writer);
std::string wrapped_operand(const ReductionChoices& choices, std::size_t operand,
                            const std::string& object);

/// Ends the kernel of the row or the column family.
void call_reduce(const Plan& plan, KernelWriter& writer, std::vector<std::string> operands);

/// What to say of a split reduction's cost.
std::string split_cost(const ReductionChoices& choices);

}  // namespace kgen::codegen
