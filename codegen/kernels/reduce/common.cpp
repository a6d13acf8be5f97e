#include "codegen/kernels/reduce/common.hpp"

namespace kgen::codegen {

ReductionChoices output_choices(const Call& call) noexcept {
  ReductionChoices choices;
  choices.stores_all = call.operation.analysis.can_fail;
  for (std::size_t i = call.operands.inputs.size(); i < call.operands.size(); ++i) {
    if (call.domain.is_shape_of(*call.operands.view(i))) {
      choices.stores_all = true;
    } else {
      choices.reduced_outputs |= std::uint64_t{1} << i;
    }
  }
  return choices;
}

Reduction::Reduction(const Call& reducing, Layout& laid_out)
    : call(reducing),
      layout(laid_out),
      length(layout.count_along(0, layout.reduced_rank)),
      rows(layout.count_along(layout.reduced_rank, layout.rank())),
      is_large(layout.is_large()),
      choices(output_choices(call)) {}

bool Reduction::is_streamed(std::size_t operand) const noexcept {
  const OperandLayout& laid_out = layout.operands[operand];
  const auto* const strides = laid_out.strides.begin();
  const auto moves = [](std::int64_t stride) { return stride != 0; };
  if (laid_out.is_indexed) return true;
  return laid_out.size != 0 &&
         (length == 1 || std::any_of(strides, strides + layout.reduced_rank, moves)) &&
         (rows == 1 || std::any_of(strides + layout.reduced_rank, strides + layout.rank(), moves));
}

int Reduction::held_bytes(std::size_t axis) const noexcept {
  int bytes = 0;
  for (std::size_t i = 0; i < layout.inputs; ++i) {
    if (is_streamed(i) && layout.operands[i].strides[axis] != 0) bytes += layout.operands[i].size;
  }
  return std::max(bytes, 1);
}

void Reduction::begin(Plan& plan, std::int64_t chunks, unsigned threads) {
  const Reductions& reductions = call.operation.analysis.reductions;
  if (choices.is_split || choices.cluster > 1) {
    choices.phases =
        static_cast<std::uint8_t>(2 * reductions.pass_count + (choices.stores_all ? 1 : 0));
    choices.scratch_per_state = reductions.calls.size() * reductions.state_bytes();
  }
  // Positions are rounded up to whole chunks, and rows to whole blocks, which 32 bits leave room
  // for.
  plan.begin(call, layout.needs_index64(), choices.phases != 0);
  Traversal& traversal = plan.variant.traversal;
  traversal.rank = static_cast<std::uint8_t>(layout.rank());
  traversal.exact = call.operation.options.exact;
  traversal.set_choices(choices);

  Arguments& arguments = plan.arguments;
  arguments.add_index("rows", rows);
  arguments.add_index("length", length);
  arguments.add_dividers("by_extent", layout.extents);
  if (choices.phases != 0) {
    arguments.add_index("chunks", chunks);
    add_item_split(arguments, chunks, tuning::kChunksPerThread, threads);
  }
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (i < call.operands.size() && call.operands.view(i) == nullptr) continue;
    plan.variant.mapping(i) = Mapping::Affine;
    arguments.add_map(layout, i,
                      {.rank = layout.rank(), .restarts = 1U | 1U << choices.first_rank});
  }
  plan.add_shape(call, 1);
}

void add_item_split(Arguments& arguments, std::int64_t items, std::int64_t least,
                    unsigned threads) {
  const std::int64_t all = ceil_power_of_two(std::max(items, least));
  const std::int64_t members = std::min<std::int64_t>(all / least, threads);
  arguments.add_index("member_shift", std::countr_zero<std::uint64_t>(members));
  arguments.add_index("item_shift", std::countr_zero<std::uint64_t>(all / members));
}

std::uint64_t blocks_for_items(const Arguments& arguments, unsigned threads) noexcept {
  const std::uint64_t rows_per_block =
      threads >> arguments.value_of(arguments.field("member_shift"));
  return (arguments.value_of(arguments.field("rows")) - 1) / rows_per_block + 1;
}

LaunchConfig configure_split(const Plan& plan, std::uint64_t blocks, unsigned threads) noexcept {
  const auto choices = plan.variant.traversal.choices<ReductionChoices>();
  const Arguments& arguments = plan.arguments;
  const std::uint64_t states = arguments.value_of(arguments.field("rows")) *
                               (arguments.value_of(arguments.field("chunks")) + 1);
  return {.blocks = blocks,
          .threads = threads,
          .phases = choices.phases,
          .scratch_word = static_cast<std::uint16_t>(arguments.field("scratch").offset / 8),
          .odd_phase_blocks = blocks_for_items(arguments, threads),
          .scratch_bytes = states * choices.scratch_per_state};
}

void begin_reduction(KernelWriter& writer) {
  writer.uses_barriers = true;
  writer.include({"kernels/reduce/passes.cuh", "kernels/reduce/tree.cuh"});
}

std::string wrapped_operand(const ReductionChoices& choices, std::size_t operand,
                            const std::string& object) {
  if ((choices.reduced_outputs >> operand & 1) != 0) return wrapped("ReducedOutput", object);
  if ((choices.unpacked_each_pass >> operand & 1) != 0) return wrapped("UnpackedEachPass", object);
  return (choices.loaded_each_pass >> operand & 1) != 0 ? wrapped("LoadedEachPass", object)
                                                        : object;
}

void call_reduce(const Plan& plan, KernelWriter& writer, std::vector<std::string> operands) {
  const auto choices = plan.variant.traversal.choices<ReductionChoices>();
  for (std::size_t i = 0; i < operands.size(); ++i)
    operands[i] = wrapped_operand(choices, i, operands[i]);
  writer.min_blocks = choices.min_blocks;
  writer.call(fmt::format("reduce<kgen_element, Traversal, /*StoresAll=*/{}>(geometry, {}",
                          choices.stores_all,
                          choices.phases != 0 ? "(u8*)arguments.scratch, arguments.phase"
                                              : "/*scratch=*/nullptr, /*phase=*/0"),
              operands);
}

std::string split_cost(const ReductionChoices& choices) {
  const int reads = (choices.phases + 1) / 2;
  if (!choices.is_split || reads == 1) return {};
  return fmt::format("a row does not fit in registers, so its inputs are read {} times", reads);
}

}  // namespace kgen::codegen
