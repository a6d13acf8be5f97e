#include "codegen/kernels/reduce/columns.hpp"

#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {
namespace {

/// The widest vector that no operand is misaligned for, and that never crosses a kept axis.
int choose_width(const Layout& layout, const AxisList& axes, int widest) noexcept {
  for (int width = widest;; width /= 2) {
    const auto fits = [&](const OperandLayout& operand) {
      return operand.size == 0 || operand.strides[0] != 1 ||
             (width * operand.size <= kAccessBytes &&
              choose_access(layout, operand, {&axes, width, 1, true}).access == Access::Aligned);
    };
    if (width == 1 || (layout.extents[0] % width == 0 &&
                       std::all_of(layout.operands.begin(), layout.operands.end(), fits)))
      return width;
  }
}

LaunchConfig configure_columns(const Plan& plan, const LaunchLimits& /*limits*/) {
  const Arguments& arguments = plan.arguments;
  const auto threads = static_cast<unsigned>(arguments.value_of(arguments.field("across")) *
                                             arguments.value_of(arguments.field("down")));
  return plan.variant.traversal.choices<ReductionChoices>().is_split
             ? configure_split(plan, plan.work, threads)
             : LaunchConfig{plan.work, threads};
}

void render_columns(const Plan& plan, KernelWriter& writer) {
  const Traversal& traversal = plan.variant.traversal;
  const auto choices = traversal.choices<ReductionChoices>();
  begin_reduction(writer);
  writer.include({"kernels/reduce/reduce.cuh", "kernels/reduce/columns.cuh"});
  writer.add_type(
      fmt::format("using Traversal = Columns<Geometry, /*KeptRank=*/{}, /*Rank=*/{}, /*Width=*/{}, "
                  "/*Unroll=*/{},\n"
                  "    /*MaxThreads=*/{}, /*Split=*/{}>;",
                  choices.first_rank, traversal.rank, traversal.vector_width, traversal.unroll,
                  traversal.max_threads, choices.is_split));
  std::vector<std::string> operands;
  for (std::size_t i = 0; i < plan.variant.operands.size(); ++i)
    operands.push_back(writer.direct_operand(i));
  call_reduce(plan, writer, operands);
}

Rationale explain_columns(const Plan& plan) {
  const auto choices = plan.variant.traversal.choices<ReductionChoices>();
  return {"rows lie across memory, so a block takes neighbouring rows together, " +
              (choices.is_split ? fmt::format("and each is split over many blocks, in {} launches",
                                              choices.phases)
                                : "and holds them in registers"),
          split_cost(choices)};
}

}  // namespace

const KernelFamily kColumns{.name = "columns",
                            .render = render_columns,
                            .configure = configure_columns,
                            .explain = explain_columns};

void plan_columns(Reduction& reduction, Plan& plan) {
  Layout& layout = reduction.layout;
  ReductionChoices& choices = reduction.choices;
  const std::int64_t length = reduction.length;
  const int input_bytes = reduction.held_bytes(layout.reduced_rank);
  const bool reads_once =
      !choices.stores_all && reduction.call.operation.analysis.reductions.pass_count == 1;

  // Vectors lie along the first axis, so the kept axes go first.
  AxisList axes;
  axes.resize(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  AxisList order = axes;
  std::rotate(order.begin(), order.begin() + layout.reduced_rank, order.end());
  layout.permute(order);
  choices.first_rank = static_cast<std::uint8_t>(layout.rank() - layout.reduced_rank);

  // In one pass over a table's rows, wider vectors share the work of each subscript. Any other
  // single pass gains from trading half of each vector for twice the lanes and positions.
  const Operation& operation = reduction.call.operation;
  const bool gathers = operation.indexed != 0 && operation.analysis.reductions.pass_count == 1;
  const int trade = reads_once && !gathers ? 2 : 1;
  int width =
      choose_width(layout, axes, gathers ? kAccessBytes / 2 : tuning::kMaxColumnWidth / trade);
  const int copies = reads_once || gathers ? tuning::kMaxCopiesInOnePass : tuning::kMaxCopies;
  std::int64_t unroll = std::bit_floor<unsigned>(
      std::clamp(std::min(tuning::kMaxHeldBytes / input_bytes, copies) / width, 1,
                 tuning::kMaxColumnUnroll * trade));
  // Fewer positions a thread, if too many would be past the end.
  const auto padded = [&] { return divide_up(length, unroll) * unroll; };
  while (unroll > 1 && (unroll >= 2 * length || (unroll > 4 && padded() - length > length / 4)))
    unroll /= 2;
  // A thread that holds its rows whole needs no barrier, which is worth narrower vectors.
  if (const std::int64_t whole = length + length % 2;
      !reads_once && length > unroll && whole <= tuning::kMaxWholeColumn &&
      whole * input_bytes <= tuning::kMaxHeldBytes) {
    unroll = whole;
    while (width > 1 && whole * width * input_bytes > tuning::kMaxHeldBytes) width /= 2;
  }

  const std::int64_t vectors = reduction.rows / width;
  std::int64_t down = divide_up(length, unroll);
  std::int64_t across = 0;
  int max_threads = tuning::kColumnThreads;
  const std::int64_t usual_across =
      std::min(ceil_power_of_two(vectors), std::int64_t{tuning::kColumnLanes} * trade);
  if (down * usual_across <= max_threads) {
    const std::int64_t most =
        std::max<std::int64_t>(max_threads / down / usual_across, 1) * usual_across;
    across = divide_up(vectors, divide_up(vectors, most));
    across = std::min(most, divide_up(across, usual_across) * usual_across);
  } else if (max_threads *= 2;
             !reads_once &&
             down * std::min<std::int64_t>(usual_across, tuning::kMinColumnLanes) <= max_threads) {
    across =
        std::min<std::int64_t>(usual_across, std::bit_floor<std::uint64_t>(max_threads / down));
  } else {
    // The chunks must be subtrees, and the threads that combine them a power of two.
    choices.is_split = true;
    max_threads = tuning::kColumnThreads;
    across = usual_across;
    while (across > tuning::kMinColumnLanes &&
           divide_up(vectors, across) * across - vectors > vectors / 8)
      across /= 2;
    down = max_threads / across;
  }

  if (gathers && down == 1 && width * unroll == copies) choices.min_blocks = tuning::kGatherBlocks;

  const std::int64_t chunks = divide_up(length, down * unroll);
  const std::int64_t blocks_across = divide_up(vectors, across);
  reduction.begin(plan, chunks, static_cast<unsigned>(across * down));
  Arguments& arguments = plan.arguments;
  arguments.add_index("across", across);
  arguments.add_index("down", down);
  arguments.add_index("blocks_across", blocks_across);
  arguments.add_divider("by_across", across);
  arguments.add_divider("by_blocks_across", blocks_across);
  plan.work = blocks_across * chunks;

  Traversal& traversal = plan.variant.traversal;
  traversal.family = &kColumns;
  traversal.max_threads = static_cast<std::uint16_t>(max_threads);
  traversal.vector_width = static_cast<std::uint8_t>(width);
  traversal.unroll = static_cast<std::uint8_t>(unroll);
  for (std::size_t i = 0; i < plan.variant.operands.size(); ++i) {
    set_access(layout, i, {&axes, width, 1, true}, plan.variant.operands[i]);
    if (std::exchange(plan.variant.operands[i].reversed, false))
      plan.variant.operands[i].access = Access::Scattered;
  }
}

}  // namespace kgen::codegen
