#include "codegen/kernels/reduce/rows.hpp"

#include "codegen/emit/body.hpp"
#include "codegen/plan/vectorize.hpp"

namespace kgen::codegen {
namespace {

class RowPlanner {
 public:
  explicit RowPlanner(Reduction& reduction)
      : reduction_(reduction), layout_(reduction.layout), choices_(reduction.choices) {
    axes_.resize(layout_.rank());
    std::iota(axes_.begin(), axes_.end(), 0);
    choices_.first_rank = static_cast<std::uint8_t>(layout_.reduced_rank);
  }

  void plan(Plan& plan) {
    choose_width();
    choose_threads();
    // The chunks of a split row must be subtrees, which a cluster's need not be.
    const std::int64_t split_warps = ceil_power_of_two(warps_);
    const std::int64_t chunks = divide_up(vectors(), split_warps * kWarpThreads * unroll_);
    save_registers();
    reduction_.begin(plan, chunks, static_cast<unsigned>(split_warps * kWarpThreads));
    if (choices_.phases != 0) plan.arguments.add_divider("by_chunks", chunks);
    set_accesses(plan.variant);

    Traversal& traversal = plan.variant.traversal;
    traversal.family = &kRows;
    traversal.max_threads = static_cast<std::uint16_t>(max_threads_);
    traversal.vector_width = static_cast<std::uint8_t>(width_);
    traversal.unroll = static_cast<std::uint8_t>(unroll_);
    plan.work = warps_;
  }

 private:
  std::int64_t vectors() const noexcept { return divide_up(reduction_.length, width_); }

  bool moves_along_row(std::size_t operand) const noexcept {
    return layout_.operands[operand].size != 0 && layout_.operands[operand].strides[0] != 0;
  }

  Access natural_access(std::size_t operand) const noexcept {
    const AccessChoice choice =
        choose_access(layout_, layout_.operands[operand], {&axes_, width_, 1, true});
    return choice.reversed ? Access::Scattered : choice.access;
  }

  /// Whether the rows that a warp takes together follow each other in memory.
  bool has_dense_rows(std::size_t operand) const noexcept {
    const OperandLayout& laid_out = layout_.operands[operand];
    return layout_.rank() == 2 && laid_out.strides[0] == 1 &&
           (laid_out.strides[1] == reduction_.length || reduction_.rows == 1);
  }

  bool is_partial() const noexcept {
    bool partial = reduction_.length % width_ != 0;
    for (std::size_t i = 0; i < reduction_.call.operands.size(); ++i) {
      partial |=
          moves_along_row(i) && natural_access(i) == Access::Unaligned && layout_.reduced_rank == 1;
    }
    return partial;
  }

  void choose_width() noexcept {
    int size = 2;
    for (std::size_t i = 0; i < reduction_.call.operands.size(); ++i) {
      if (moves_along_row(i)) size = std::max(size, layout_.operands[i].size);
    }
    width_ = static_cast<int>(
        std::min<std::int64_t>(kAccessBytes / size, ceil_power_of_two(reduction_.length)));
    // No vector crosses from one reduced axis to the next.
    while (layout_.reduced_rank > 1 && layout_.extents[0] % width_ != 0) width_ /= 2;

    choices_.is_partial = is_partial();
    // Long rows that are aligned to half a vector do better with half vectors than with shifts.
    if (choices_.is_partial && width_ > 1 && reduction_.is_large && vectors() > kWarpThreads &&
        2 * vectors() <= tuning::kRowThreads * tuning::kRowUnroll) {
      width_ /= 2;
      choices_.is_partial = is_partial();
      if (choices_.is_partial) width_ *= 2;
    }
    if (const int wide = tuning::kShortRowVectorScale * width_;
        choices_.is_partial && reduction_.length > width_ &&
        reduction_.length <= wide * kWarpThreads / 2 && has_dense_rows_only()) {
      width_ = wide;
    }
  }

  bool has_dense_rows_only() const noexcept {
    for (std::size_t i = 0; i < reduction_.call.operands.size(); ++i) {
      if (reduction_.is_streamed(i) && !has_dense_rows(i)) return false;
    }
    return true;
  }

  void choose_threads() noexcept {
    const auto fitting = [&](int vectors) {
      const int fit =
          std::min({vectors, tuning::kMaxHeldBytes / (reduction_.held_bytes(0) * width_),
                    tuning::kMaxCopiesInOnePass / width_});
      return static_cast<int>(std::bit_floor<unsigned>(std::max(fit, 1)));
    };
    const int usual = reduction_.is_large ? fitting(tuning::kRowUnroll) : 1;

    choices_.lanes = kWarpThreads;
    max_threads_ = tuning::kPointwiseThreads;
    if (vectors() <= kWarpThreads * usual) {
      // A warp's span is contiguous only if short rows take one vector a thread.
      const int limit = choices_.is_partial && vectors() <= kWarpThreads ? 1 : usual;
      const std::int64_t least = choices_.is_partial && limit > 1
                                     ? kWarpThreads
                                     : std::min<std::int64_t>(tuning::kMinRowLanes, vectors());
      choices_.lanes = static_cast<std::uint8_t>(
          ceil_power_of_two(std::max(divide_up(vectors(), limit), least)));
      unroll_ = static_cast<int>(divide_up(vectors(), choices_.lanes));
      return;
    }

    // The fewest vectors a thread with which one block holds the row; else a cluster.
    const auto warps_for = [&](int unroll) { return divide_up(vectors(), kWarpThreads * unroll); };
    const int block_warps = tuning::kRowThreads / kWarpThreads;
    const int roomy = fitting(std::min(tuning::kMaxRowUnroll, tuning::kMaxCopies / width_));
    max_threads_ = tuning::kRowThreads;
    unroll_ = warps_for(usual) <= block_warps ? usual : std::min(roomy, tuning::kRowUnroll);
    if (warps_for(unroll_) > block_warps) unroll_ = roomy;
    if (warps_for(unroll_) <= block_warps) {
      warps_ = std::max<std::int64_t>(warps_for(unroll_), 2);
      return;
    }

    const int cluster_warps = kMaxClusterBlocks * block_warps;
    const int most = fitting(tuning::kMaxRowUnroll);
    const bool reads_once =
        !choices_.stores_all && reduction_.call.operation.analysis.reductions.pass_count == 1;
    if (warps_for(reads_once ? unroll_ : most) > cluster_warps ||
        (reads_once && layout_.count >= tuning::kSplitCall)) {
      choices_.is_split = true;
      if (reads_once && !choices_.is_partial) unroll_ = fitting(tuning::kSplitUnroll);
      warps_ = tuning::kSplitThreads / kWarpThreads;
      max_threads_ = tuning::kSplitThreads;
      return;
    }
    const int packed_from =
        choices_.stores_all ? tuning::kPackedWarps : tuning::kPackedWarpsNoStore;
    if (warps_for(unroll_) > packed_from) unroll_ = most;
    choices_.min_blocks = static_cast<std::uint8_t>(tuning::kRowBlocks);
    const std::int64_t blocks =
        ceil_power_of_two(divide_up(warps_for(unroll_), tuning::kClusterWarps));
    choices_.cluster =
        static_cast<std::uint8_t>(std::clamp<std::int64_t>(blocks, 2, kMaxClusterBlocks));
    warps_ = std::max<std::int64_t>(divide_up(warps_for(unroll_), choices_.cluster), 2);
  }

  /// Picks the inputs that a thread does not hold as values through all passes.
  void save_registers() noexcept {
    const bool holds_much =
        unroll_ * width_ * std::max(reduction_.held_bytes(0) / 2, 1) > tuning::kUnpackedElements;
    for (std::size_t i = 0; i < layout_.inputs; ++i) {
      const OperandLayout& input = layout_.operands[i];
      if (input.is_indexed) continue;
      const bool is_cached = input.strides[0] != 0 ? !reduction_.is_streamed(i)
                                                   : holds_much && layout_.reduced_rank > 1;
      if (reduction_.is_large && is_cached && input.size != 0) {
        choices_.loaded_each_pass |= std::uint64_t{1} << i;
      } else if (holds_much && input.size == 2 && width_ > 1 &&
                 natural_access(i) == Access::Aligned) {
        choices_.unpacked_each_pass |= std::uint64_t{1} << i;
      }
    }
  }

  void set_accesses(Variant& variant) const noexcept {
    int spans = 0;
    for (std::size_t i = 0; i < variant.operands.size(); ++i) {
      if (layout_.operands[i].size == 0) continue;
      OperandVariant& operand = variant.operands[i];
      const bool is_input = i < layout_.inputs;
      operand.access = natural_access(i);
      if ((choices_.reduced_outputs >> i & 1) != 0) operand.access = Access::Scattered;
      if (operand.access != Access::Unaligned) continue;
      if (is_input && reduction_.length <= tuning::kMaxScatteredRow) {
        operand.access = Access::Scattered;
        continue;
      }

      const bool has_span =
          choices_.is_partial && (choices_.lanes == kWarpThreads ? !is_input : has_dense_rows(i));
      if (has_span && !layout_.operands[i].is_indexed && spans++ < tuning::kMaxSpanOperands) {
        operand.shared_width = static_cast<std::uint8_t>(width_);
      } else if (!is_input) {
        operand.access = Access::Scattered;
      }
    }
  }

  Reduction& reduction_;
  const Layout& layout_;
  ReductionChoices& choices_;
  AxisList axes_;
  int width_ = 1;
  int unroll_ = 1;
  std::int64_t warps_ = 1;  // For each row, or each block of it.
  int max_threads_ = 0;
};

bool has_rows_in_warps(const Plan& plan) noexcept {
  return plan.work == 1;
}

LaunchConfig configure_rows(const Plan& plan, const LaunchLimits& limits) {
  const auto choices = plan.variant.traversal.choices<ReductionChoices>();
  const Arguments& arguments = plan.arguments;
  const std::uint64_t rows = arguments.value_of(arguments.field("rows"));
  if (has_rows_in_warps(plan)) {
    // Smaller blocks spread a small call over all the multiprocessors.
    unsigned threads = plan.variant.traversal.max_threads;
    while (threads > kWarpThreads &&
           rows < std::uint64_t{threads} / choices.lanes * limits.multiprocessors)
      threads /= 2;
    return {(rows - 1) / (threads / choices.lanes) + 1, threads};
  }
  const auto threads = static_cast<unsigned>(plan.work * kWarpThreads);
  if (choices.is_split || (choices.cluster > 1 && !limits.has_clusters)) {
    return configure_split(plan, rows * arguments.value_of(arguments.field("chunks")),
                           std::bit_ceil(threads));
  }
  return {rows * choices.cluster, threads};
}

void render_rows(const Plan& plan, KernelWriter& writer) {
  const Traversal& traversal = plan.variant.traversal;
  const auto choices = traversal.choices<ReductionChoices>();
  begin_reduction(writer);
  writer.include({"access/cluster.cuh", "access/warp.cuh", "kernels/reduce/reduce.cuh",
                  "kernels/reduce/rows.cuh"});
  if (choices.is_partial) writer.include({"kernels/reduce/partial_rows.cuh"});
  writer.cluster_blocks = choices.cluster;
  writer.add_type(fmt::format(
      "using Traversal = Rows<Geometry, /*ReducedRank=*/{}, /*Rank=*/{}, /*Width=*/{}, "
      "/*Unroll=*/{},\n"
      "    /*Lanes=*/{}, /*MaxWarps=*/{}, /*Cluster=*/{}, /*Split=*/{}, /*Partial=*/{}>;",
      choices.first_rank, traversal.rank, traversal.vector_width, traversal.unroll, choices.lanes,
      has_rows_in_warps(plan) ? 1 : traversal.max_threads / kWarpThreads, choices.cluster,
      choices.is_split, choices.is_partial));

  std::vector<std::string> operands;
  for (const OperandVariant& operand : plan.variant.operands) {
    const std::size_t i = operands.size();
    const bool is_input = i < writer.operation().inputs.size();
    if (operand.through_shared()) {
      const KernelWriter::Map map = writer.map_of(i);
      operands.push_back(
          fmt::format("Span{}<Traversal, {}, {}, /*MaxThreads=*/{}>{{arguments.{}_data, {}}}",
                      is_input ? "Input" : "Output", storage_type(operand.dtype), map.type,
                      traversal.max_threads, writer.operation().operand_name(i), map.value));
    } else if (choices.is_partial && is_input && operand.access == Access::Aligned) {
      operands.push_back(writer.direct_operand(i, "AlignedUpToRowEnd"));
    } else if (choices.is_partial && is_input && operand.access == Access::Unaligned) {
      operands.push_back(writer.direct_operand(i, "UnalignedUpToRowEnd"));
    } else {
      operands.push_back(writer.direct_operand(i));
    }
  }
  call_reduce(plan, writer, operands);
}

Rationale explain_rows(const Plan& plan) {
  const auto choices = plan.variant.traversal.choices<ReductionChoices>();
  std::string holder = "the registers of one block";
  if (has_rows_in_warps(plan))
    holder = fmt::format("the registers of {} of a warp's lanes", choices.lanes);
  if (choices.cluster > 1) {
    holder = fmt::format(
        "the registers of a cluster of {} blocks or, before sm_90, is split over {} launches",
        choices.cluster, choices.phases);
  }
  return {
      choices.is_split
          ? fmt::format("rows lie along memory, and each is split over many blocks, in {} launches",
                        choices.phases)
          : "rows lie along memory, and each is held in " + holder,
      split_cost(choices)};
}

}  // namespace

const KernelFamily kRows{
    .name = "rows", .render = render_rows, .configure = configure_rows, .explain = explain_rows};

void plan_rows(Reduction& reduction, Plan& plan) {
  RowPlanner(reduction).plan(plan);
}

}  // namespace kgen::codegen
