#include "codegen/kernels/pointwise/pointwise.hpp"

#include <numeric>

#include "codegen/kernels/pointwise/order.hpp"
#include "codegen/kernels/pointwise/split.hpp"
#include "codegen/plan/tuning.hpp"

namespace kgen::codegen {
namespace {

Mapping mapping_of(const Layout& layout, const OperandLayout& operand) noexcept {
  if (operand.low == operand.high && operand.strides[0] == 0) return Mapping::Fixed;
  if (operand.origin != 0 || operand.strides[0] != 1) return Mapping::Affine;
  for (std::size_t axis = 1; axis < layout.rank(); ++axis) {
    if (!layout.continues(operand, axis - 1, axis)) return Mapping::Affine;
  }
  return Mapping::Linear;
}

/// Enough vectors per thread to keep memory busy. Broadcast inputs hit the cache and do not count,
/// but the rows of an indexed one do.
int choose_unroll(const Layout& layout, int width) noexcept {
  int read = 0;
  for (std::size_t i = 0; i < layout.inputs; ++i) {
    const OperandLayout& input = layout.operands[i];
    if (input.is_indexed ? input.strides[0] != 0 : !layout.is_broadcast(input)) read += input.size;
  }
  const int bytes =
      read != 0 ? width * read : width * layout.primary().size / tuning::kWriteOnlyScale;
  const int operands = static_cast<int>(layout.operands.size());
  const bool waits = layout.is_large() && layout.has_indexed_operand();
  const int wanted = tuning::kBytesInFlight * (waits ? tuning::kIndexedScale : 1);
  int unroll = 1;
  while (unroll * bytes < wanted && unroll < tuning::kMaxUnroll &&
         2 * unroll * std::max(width, operands) <= tuning::kMaxCopies) {
    unroll *= 2;
  }
  return unroll;
}

/// Adds the fields that the family's template reads, and returns the number of work items.
std::int64_t add_traversal(const Layout& layout, const VectorSplit& split,
                           const KernelFamily* family, Arguments& arguments) {
  const auto items_in = [&](std::int64_t positions) {
    return (positions >> std::countr_zero<unsigned>(split.width)) + (positions & (split.width - 1));
  };
  if (family != &kPeeledRows) {
    arguments.add_index("count", layout.count);
    arguments.add_index("peeled", split.peeled);
  }
  if (family != &kFlat) {
    arguments.add_index("row_length", layout.extents[0]);
    arguments.add_dividers("by_extent", {layout.extents.data(), layout.rank() - 1});
  }
  if (family != &kPeeledRows) return split.peeled + items_in(layout.count - split.peeled);

  const std::int64_t rows = layout.count / layout.extents[0];
  const std::int64_t items_per_row = items_in(layout.extents[0]) + split.width - 1;
  arguments.add_index("rows", rows);
  arguments.add_index("items_per_row", items_per_row);
  arguments.add_divider("by_items_per_row", items_per_row);
  arguments.add_address_map(layout, split.width, {layout.rank()});
  return rows * items_per_row;
}

/// Adds the fields of Interleaved, and returns the number of work items, which it rounds up.
std::int64_t add_interleaving(std::int64_t items, std::int64_t repeats, Arguments& arguments) {
  const std::int64_t pieces = ((items - 1) >> tuning::kInterleaveShift) / repeats + 1;
  arguments.add_index("repeats", repeats);
  arguments.add_index("pieces_per_repeat", pieces);
  arguments.add_divider("by_repeats", repeats);
  return pieces * repeats << tuning::kInterleaveShift;
}

/// A bit for each output whose rows start or end inside a sector that they share with a gap.
std::uint64_t outputs_to_prefetch(const Layout& layout, const VectorSplit& split) noexcept {
  if (!layout.is_large() || layout.rank() == 1 || split.spanned_axes > 1 ||
      layout.extents[0] > tuning::kMaxPrefetchedRow) {
    return 0;
  }
  std::uint64_t outputs = 0;
  for (std::size_t i = layout.inputs; i < layout.operands.size(); ++i) {
    const OperandLayout& output = layout.operands[i];
    const bool has_gaps = output.strides[0] == 1 && !layout.continues(output, 0, 1);
    // With narrower vectors, arithmetic is the limit already.
    if (!has_gaps || output.is_indexed || split.width * output.size < tuning::kNarrowVectorBytes)
      continue;
    std::int64_t bits = output.address | layout.extents[0];
    for (std::size_t axis = 1; axis < layout.rank(); ++axis) bits |= output.strides[axis];
    if ((bits & (output.elements_in(kSectorBytes) - 1)) != 0) outputs |= std::uint64_t{1} << i;
  }
  return outputs;
}

struct StridedChoices {
  std::uint64_t prefetched_outputs;  ///< Those that are RowEndsPrefetched.
  std::uint64_t is_interleaved;      ///< Not a bool: its padding bytes would be hashed too.
};

std::string vector_parameters(const Traversal& traversal) {
  return fmt::format("/*Width=*/{}, /*Unroll=*/{}", traversal.vector_width, traversal.unroll);
}

void render_strided(const Plan& plan, KernelWriter& writer) {
  const Traversal& traversal = plan.variant.traversal;
  const std::string common =
      fmt::format("Geometry, /*Rank=*/{}, {}", traversal.rank, vector_parameters(traversal));
  std::string type = traversal.family == &kPeeledRows
                         ? fmt::format("PeeledRows<{}>", common)
                         : fmt::format("Strided<{}, /*VectorsCrossRows=*/{}>", common,
                                       traversal.vectors_cross_rows);
  const auto choices = traversal.choices<StridedChoices>();
  if (choices.is_interleaved != 0)
    type = fmt::format("Interleaved<{}, /*Shift=*/{}>", type, tuning::kInterleaveShift);
  render_pointwise(plan, writer, "kernels/strided.cuh", type, "blockIdx.x",
                   choices.prefetched_outputs);
}

}  // namespace

const KernelFamily kFlat{
    .name = "flat",
    .render = [](const Plan& plan,
                 KernelWriter& writer) { render_flat(plan, writer, "blockIdx.x"); },
    .configure = configure_pointwise,
    .explain = [](const Plan&) -> Rationale {
      return {"each operand is contiguous, or one element"};
    }};

const KernelFamily kStrided{
    .name = "strided",
    .render = render_strided,
    .configure = configure_pointwise,
    .explain = [](const Plan& plan) -> Rationale {
      return {plan.variant.traversal.vectors_cross_rows
                  ? "the axes do not merge and rows are short, so vectors go on into the next row"
                  : "the operands are not all contiguous, and none is worth a tile"};
    }};

const KernelFamily kPeeledRows{
    .name = "strided",
    .render = render_strided,
    .configure = configure_pointwise,
    .explain = [](const Plan&) -> Rationale {
      return {"the output's rows are long and start anywhere, so each is aligned on its own",
              kPeelingCost};
    }};

// Every call with new sizes runs this, so all of it is inlined. It must format no text.
[[gnu::flatten]] void plan_pointwise(Layout& layout, Plan& plan) {
  if (layout.rank() > 2 && layout.is_large()) reorder_for_short_rows(layout);
  AxisList axes;
  axes.resize(layout.rank());
  std::iota(axes.begin(), axes.end(), 0);
  const VectorSplit split = choose_split(layout, axes);

  Variant& variant = plan.variant;
  bool is_flat = layout.rank() == 1;
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    const Mapping mapping = variant.mapping(i) = mapping_of(layout, layout.operands[i]);
    is_flat &= mapping != Mapping::Affine;
  }
  for (std::size_t i = 0; i < variant.operands.size(); ++i) {
    OperandVariant& operand = variant.operands[i];
    set_access(layout, i, split, operand);
    if (i < layout.inputs && operand.access == Access::Scattered)
      operand.access = crossing_access(layout, layout.operands[i], split);
  }

  Traversal& traversal = variant.traversal;
  traversal.family = is_flat ? &kFlat : split.peels_lines ? &kPeeledRows : &kStrided;
  traversal.max_threads = tuning::kPointwiseThreads;
  traversal.rank = static_cast<std::uint8_t>(layout.rank());
  traversal.vector_width = static_cast<std::uint8_t>(split.width);
  traversal.unroll = static_cast<std::uint8_t>(choose_unroll(layout, split.width));
  traversal.vectors_cross_rows = split.spanned_axes > 1;

  std::int64_t items = add_traversal(layout, split, traversal.family, plan.arguments);
  if (!is_flat) {
    const std::int64_t repeats = repeats_past_l2(layout);
    traversal.set_choices(StridedChoices{.prefetched_outputs = outputs_to_prefetch(layout, split),
                                         .is_interleaved = repeats > 1 ? 1U : 0});
    if (repeats > 1) items = add_interleaving(items, repeats, plan.arguments);
  }
  plan.work = (items + traversal.unroll - 1) >> std::countr_zero(traversal.unroll);
  for (std::size_t i = 0; i < layout.operands.size(); ++i) {
    if (variant.mapping(i) == Mapping::Affine) plan.arguments.add_map(layout, i, {layout.rank()});
  }
}

LaunchConfig configure_pointwise(const Plan& plan, const LaunchLimits& limits) {
  // Smaller blocks spread a small call over all the multiprocessors.
  unsigned threads = plan.variant.traversal.max_threads;
  while (threads > kWarpThreads && (threads > limits.max_threads_per_block ||
                                    (threads > tuning::kMinPointwiseThreads &&
                                     plan.work < threads * limits.multiprocessors))) {
    threads /= 2;
  }
  return {(plan.work + threads - 1) >> std::countr_zero(threads), threads};
}

void render_pointwise(const Plan& plan, KernelWriter& writer, std::string_view file,
                      std::string_view traversal, std::string_view block,
                      std::uint64_t prefetched_outputs) {
  writer.include({"kernels/pointwise.cuh", file});
  writer.add_type(fmt::format("using Traversal = {};", traversal));
  std::vector<std::string> operands;
  for (std::size_t i = 0; i < plan.variant.operands.size(); ++i) {
    operands.push_back(writer.direct_operand(i));
    if ((prefetched_outputs >> i & 1) != 0)
      operands.back() = wrapped("RowEndsPrefetched", operands.back());
  }
  writer.call(fmt::format("pointwise<kgen_element>(Traversal{{geometry}}, {}", block), operands);
}

void render_flat(const Plan& plan, KernelWriter& writer, std::string_view block) {
  render_pointwise(plan, writer, "kernels/flat.cuh",
                   fmt::format("Flat<Geometry, {}>", vector_parameters(plan.variant.traversal)),
                   block);
}

}  // namespace kgen::codegen
