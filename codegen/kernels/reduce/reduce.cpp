#include "codegen/kernels/reduce/reduce.hpp"

#include "codegen/emit/body.hpp"
#include "codegen/kernels/reduce/columns.hpp"
#include "codegen/kernels/reduce/rows.hpp"

namespace kgen::codegen {
namespace {

/// Whether more of the streamed bytes lie side by side across rows than along them.
bool prefers_columns(const Reduction& reduction) noexcept {
  const Layout& layout = reduction.layout;
  if (reduction.rows == 1) return false;
  if (reduction.length == 1) return true;
  // A table's rows are most of the traffic, whatever its subscripts are.
  for (const OperandLayout& operand : layout.operands) {
    if (!operand.is_indexed) continue;
    if (std::abs(operand.strides[0]) == 1) return false;
    if (std::abs(operand.strides[layout.reduced_rank]) == 1) return true;
  }
  int lead = 0;
  for (std::size_t i = 0; i < reduction.call.operands.size(); ++i) {
    if (!reduction.is_streamed(i)) continue;
    const OperandLayout& operand = layout.operands[i];
    // A stride of 0 wraps round to the largest.
    const auto distance = [&](std::size_t axis) {
      return static_cast<std::uint64_t>(std::abs(operand.strides[axis])) - 1;
    };
    lead += distance(layout.reduced_rank) < distance(0) ? operand.size : -operand.size;
  }
  return lead > 0;
}

/// The templates need an axis of each kind.
void insert_unit_axis(Layout& layout, std::size_t axis) noexcept {
  const auto insert = [axis, end = layout.rank()](std::int64_t* values, std::int64_t value) {
    std::copy_backward(values + axis, values + end, values + end + 1);
    values[axis] = value;
  };
  for (OperandLayout& operand : layout.operands) insert(operand.strides.data(), 0);
  insert(layout.extents.data(), 1);
  layout.extents.resize(layout.rank() + 1);
}

void render_general_reduction(const Plan& plan, KernelWriter& writer) {
  begin_reduction(writer);
  writer.include({"kernels/reduce/general.cuh"});
  writer.affine_wrapper = "Traversal::Map";
  writer.add_type(
      fmt::format("using Traversal = GeneralRows<Geometry, /*MaxRank=*/{}>;", kMaxRank));
  std::vector<std::string> operands;
  for (const OperandVariant& operand : plan.variant.operands) {
    const std::size_t i = operands.size();
    const bool is_input = i < writer.operation().inputs.size();
    const std::string_view type = storage_type(operand.dtype);
    if (operand.access == Access::Empty && !operand.is_indexed()) {
      operands.push_back(fmt::format("{}<{}>{{}}", is_input ? "Uniform" : "EmptyOutput", type));
    } else if (is_input) {
      operands.push_back(writer.direct_operand(i));
    } else {
      operands.push_back(
          fmt::format("MaybeReduced{{{}, (geometry.reduced_outputs >> {} & 1) != 0}}",
                      writer.direct_operand(i), i));
    }
  }
  writer.call(fmt::format("reduce_generally<kgen_element, Traversal, /*Threads=*/{}>(geometry",
                          plan.variant.traversal.max_threads),
              operands);
}

}  // namespace

const KernelFamily kGeneralReduction{
    .name = "general",
    .render = render_general_reduction,
    .configure = fixed_blocks,
    .explain = [](const Plan&) -> Rationale {
      return {"it serves any layout, element by element",
              "the rows are empty, or have too many axes for a faster kernel"};
    }};

void plan_reduction(const Call& call, Layout& layout, Plan& plan) {
  if (call.domain.has_empty_rows() || layout.rank() + 2 > kMaxRank ||
      layout.terms() > tuning::kMaxTermsInTile) {
    return plan_general_reduction(call, layout, plan);
  }
  if (layout.reduced_rank == 0) insert_unit_axis(layout, layout.reduced_rank++);
  if (layout.reduced_rank == layout.rank()) insert_unit_axis(layout, layout.rank());
  Reduction reduction(call, layout);
  if (prefers_columns(reduction)) {
    plan_columns(reduction, plan);
  } else {
    plan_rows(reduction, plan);
  }
}

void plan_general_reduction(const Call& call, const Layout& layout, Plan& plan) {
  // So that one kernel serves all shapes, it learns only at run time which outputs are reduced.
  const ReductionChoices choices = output_choices(call);
  const std::int64_t length =
      call.domain.has_empty_rows() ? 0 : layout.count_along(0, layout.reduced_rank);
  plan.begin(call, true);
  Traversal& traversal = plan.variant.traversal;
  traversal.family = &kGeneralReduction;
  traversal.max_threads = tuning::kPointwiseThreads;
  traversal.rank = kMaxRank;
  traversal.vector_width = traversal.unroll = 1;

  Arguments& arguments = plan.arguments;
  arguments.add_index("rows", layout.count_along(layout.reduced_rank, layout.rank()));
  arguments.add_index("length", length);
  arguments.add_index("stored_length", choices.stores_all ? std::max<std::int64_t>(length, 1) : 1);
  arguments.add_index("reduced_outputs", choices.reduced_outputs);
  arguments.add_index("rank", layout.rank());
  arguments.add_index("reduced_rank", layout.reduced_rank);
  arguments.add_dividers("by_extent", layout.extents, kMaxRank);
  add_item_split(arguments, length, 1, traversal.max_threads);
  const std::uint32_t restarts =
      1U | (layout.reduced_rank < kMaxRank ? 1U << layout.reduced_rank : 0);
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (i < call.operands.size()) {
      const View* view = call.operands.view(i);
      if (view == nullptr) continue;
      // Unless the rows are empty, it is a failed check to subscript an empty table.
      const bool is_empty = view->size() == 0 && length == 0;
      plan.variant.operands[i].access = is_empty ? Access::Empty : Access::Aligned;
    }
    plan.variant.mapping(i) = Mapping::Affine;
    arguments.add_map(layout, i, {kMaxRank, restarts});
  }
  plan.add_shape(call, kMaxRank);
  plan.work = blocks_for_items(arguments, traversal.max_threads);
}

}  // namespace kgen::codegen
